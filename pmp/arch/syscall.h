// System calls: their names, what each waits on, and what a ptrace stop does to it.
//
// Numbers differ between CPUs and some calls are missing on some, so pmp knows a target's calls by
// name, in one table.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { SYSCALL_ARGUMENTS = 6 };

struct syscall {
    long number; // -1 outside a system call
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

// For a call that a saved dump names, and that this build does not know.
enum { SYSCALL_OF_ANOTHER_SYSTEM = -2 };

// NULL for a number that the kernel headers of the build did not have.
const char *syscall_name(long number);
// -1 for a call that this CPU lacks.
long syscall_number(const char *name);
bool syscall_is(long number, const char *name);

// What a thread in the call waits on.
enum syscall_kind {
    SYSCALL_OTHER,
    // The first argument is a descriptor.
    SYSCALL_READS,
    SYSCALL_WRITES,
    SYSCALL_ACCEPTS,
    SYSCALL_CONNECTS,
    SYSCALL_LOCKS_FILE, // fcntl does so only for some commands
    SYSCALL_USES_DESCRIPTOR,
    // Several descriptors: in an array, in bit sets, or in an epoll instance.
    SYSCALL_POLLS,
    SYSCALL_SELECTS,
    SYSCALL_EPOLLS,
    // A path: the first argument, or the second after a directory's descriptor.
    SYSCALL_USES_PATH,
    SYSCALL_USES_PATH_AT,

    SYSCALL_FUTEX,
    SYSCALL_SLEEPS,
    SYSCALL_AWAITS_SIGNAL,
    SYSCALL_AWAITS_CHILD,
    SYSCALL_AWAITS_SEMAPHORE, // of System V
};

enum syscall_kind syscall_kind(long number);
// Whether it is one of the calls that pmp knows threads to wait in.
bool syscall_may_wait(long number);
bool syscall_is_exec(long number);
// On a CPU that lacks that call, libc polls nothing for ever.
bool syscall_is_pause(const struct syscall *call);

struct syscall_timeout {
    enum timeout_form {
        TIMEOUT_NONE,         // it waits for ever, or keeps its timeout outside its arguments
        TIMEOUT_MILLISECONDS, // `value` is the length
        TIMEOUT_TIMEVAL,      // `value` is the address of the length
        TIMEOUT_TIMESPEC,
        TIMEOUT_DEADLINE, // `value` is the address of a timespec on `clock`
    } form;
    uint64_t value;
    clockid_t clock;
};

struct syscall_timeout syscall_timeout(const struct syscall *call);

// Whether a thread that waits in a call can be stopped and resumed without a trace: no EINTR, no
// short count, no longer timeout.
enum stop_effect {
    STOP_DISTURBS,
    STOP_IS_HARMLESS,
    STOP_IS_HARMLESS_ON_PIPE, // if its first argument is a pipe, an eventfd or the like
};

enum stop_effect syscall_stop_effect(const struct syscall *call);

// Whether a call may simply be made again after a stop has made it fail with EINTR.
enum syscall_repeat {
    REPEAT_NEVER, // EINTR may follow a side effect, as with close or an ioctl
    REPEAT_ALWAYS,
    REPEAT_ON_SOCKET, // if its first argument is a socket
};

enum syscall_repeat syscall_repeat(long number);

bool syscall_is_restart(long number);
// Whether a thread that is stopped in this wait goes on with it in restart_syscall.
bool syscall_continues_in_restart(const struct syscall *call);

struct code_reader;

// Whether the call that returns to `pc` is one that changes the process's mappings, and so keeps
// others from reading its memory. False if the code does not show which call it makes.
bool syscall_before_locks_memory(const struct code_reader *memory, uint64_t pc);

// The number of the call that a thread waits in at `pc`. A timed wait that was ever stopped shows
// as restart_syscall, with its arguments intact; this sees through that, by those and by the
// process's memory. It gives restart_syscall's number if they fit no call.
long syscall_real_number(const struct syscall *call, uint64_t pc, const struct code_reader *memory);
