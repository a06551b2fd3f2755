// System calls: their names, and what a ptrace stop does to each.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYSCALL_ARGUMENTS = 6, SYSCALL_INSTRUCTION_SIZE = 2 };

struct syscall {
    long number; // -1 outside a system call
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

// NULL for a number that the kernel headers of the build did not have.
const char *syscall_name(long number);

bool syscall_is_exec(long number);

// Whether a thread that waits in this call can be stopped and resumed without a trace: no EINTR,
// no short count, no longer timeout.
bool syscall_survives_stop(const struct syscall *call);

enum syscall_restart {
    RESTART_NEVER, // EINTR may follow a side effect, as with close or an ioctl
    RESTART_SAFE,
    RESTART_IF_SOCKET, // if its first argument is a socket
};

// Whether the call may simply be made again after a stop has made it fail with EINTR.
enum syscall_restart syscall_restart_after_eintr(long number);

// A timed wait that was ever stopped shows as restart_syscall, with its arguments intact. This
// gives the real number, from those and from the code up to the end of the syscall instruction.
// It gives restart_syscall's if they leave a doubt.
enum { SYSCALL_CODE_SIZE = 48 };
bool syscall_is_restart(long number);
long syscall_before_restart(const struct syscall *call, const uint8_t *code, size_t code_size);
