// A thread's registers, as far as they are known.
#pragma once

#include "pmp/arch/syscall.h"

#include <stddef.h>
#include <sys/user.h>

#ifndef __x86_64__
#error "pmp supports only x86-64; see docs/limits.md"
#endif

// DWARF's numbers, which are also libunwind's.
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

// A function may keep live data this far below the stack pointer.
enum { RED_ZONE_SIZE = 128 };

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known;  // a bit for each
    bool in_syscall; // the pc lies just after a system call that has not returned to the program
};

static inline bool registers_has(const struct registers *registers, int number)
{
    return registers->known & 1u << number;
}

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1u << number;
}

// What /proc shows of a blocked thread.
struct registers registers_of_blocked(const struct syscall *call, uint64_t sp, uint64_t pc);

// What ptrace shows of a stopped thread.
typedef struct user_regs_struct user_registers;
enum { USER_RESULT_OFFSET = offsetof(user_registers, rax) };

struct registers registers_of_stopped(const user_registers *user);
struct syscall registers_syscall(const user_registers *user);
int64_t registers_syscall_result(const user_registers *user);
uint64_t registers_thread_pointer(const user_registers *user);
bool registers_are_64_bit(const user_registers *user);

// Where, above the stack pointer of a signal's return trampoline, the kernel saved a register.
size_t signal_frame_offset(int number);
