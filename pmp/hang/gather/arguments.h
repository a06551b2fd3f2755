// What a blocked system call's arguments point at in the target's memory.
#pragma once

#include "collapse/base/vec.h"
#include "pmp/arch/syscall.h"
#include "pmp/hang/gather/lock_table.h"
#include "pmp/target/target.h"

struct call_timeout {
    bool is_timed;
    double seconds;   // negative if unknown
    bool is_deadline; // then `seconds` is a time on the target's `clock`, and otherwise a length
    clockid_t clock;
};

struct call_timeout arguments_timeout(const struct target *target, const struct syscall *call);

typedef VEC(int) fd_list;

// Appends the descriptors that a poll or a select watches: of a long list, the first few hundred.
void arguments_polled(const struct target *target, const struct syscall *call, fd_list *fds);

// The path of a call that takes one, as it was given; NULL if it cannot be read. The caller frees
// it.
char *arguments_path(const struct target *target, const struct syscall *call);

// The same for the address that connect was given, if it is a Unix socket's. An abstract one starts
// with "@".
char *arguments_unix_address(const struct target *target, const struct syscall *call);

// Whether the call has started a child, and lasts until that execs or exits.
bool arguments_ask_for_vfork(const struct target *target, const struct syscall *call);

// Sets the bytes and the mode that an fcntl wants to lock. False if they cannot be read, or if they
// depend on the file's position or size, which may have changed since the call was made.
bool arguments_lock_range(const struct target *target, const struct syscall *call,
                          uint64_t position, uint64_t size, struct file_lock *lock);
