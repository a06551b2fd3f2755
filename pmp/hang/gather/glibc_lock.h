// Recognises glibc's locks, and its joins, by the memory around a futex and without any symbol.
#pragma once

#include "pmp/arch/syscall.h"
#include "pmp/hang/wait.h"
#include "pmp/target/target.h"

struct glibc_lock {
    enum wait_kind kind;    // WAITS_FUTEX if it is none of them
    uint64_t address;       // of the lock; otherwise of the futex
    unsigned readers;       // that hold an rwlock
    bool has_owner;         // or a thread that is being joined
    pid_t inner_tid;        // the owner's id in its own pid namespace; 0 if glibc has seen it exit
    bool is_shared;         // between processes
    bool is_unchecked;      // an unlock by another thread than its owner works
    bool inherits_priority; // the kernel keeps its queue, and hands it on
};

// `call` is a futex wait.
struct glibc_lock glibc_lock_read(const struct target *target, const struct syscall *call);
