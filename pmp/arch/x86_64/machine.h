#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define MACHINE_NAME "x86-64"

// DWARF's numbers, which are also libunwind's.
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

// A function may keep live data this far below the stack pointer.
enum { RED_ZONE_SIZE = 128 };

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

// The content of an NT_PRSTATUS register set.
typedef struct user_regs_struct kernel_registers;

// A stack slot, at an offset from the stack pointer or from the frame pointer.
struct frame_slot {
    bool from_fp;
    int32_t offset;
};

// A call pushes its return address, so that is always in a slot, just below the caller's sp.
struct frame_layout {
    struct frame_slot return_address;
    enum { CALLER_FP_UNCHANGED, CALLER_FP_SAVED, CALLER_FP_LOST } caller_fp;
    struct frame_slot saved_fp;
};
