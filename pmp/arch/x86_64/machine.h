#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define MACHINE_NAME "x86-64"
enum { MACHINE_IN_ELF = 62 };

// DWARF's numbers, which are also libunwind's.
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

// A function may keep live data this far below the stack pointer.
enum { RED_ZONE_SIZE = 128 };

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

// The content of an NT_PRSTATUS register set.
typedef struct user_regs_struct kernel_registers;

// The registers that a function gives back as it got them, apart from the stack pointer.
#define KEPT_REGISTERS                 \
    {                                  \
        REGISTER_FP, 3, 12, 13, 14, 15 \
    }
// One more may lead to the caller, in the innermost frame.
enum { REGISTER_REALIGNS = 10 };
// The one in which a function returns a number.
enum { REGISTER_RESULT = 0 };
enum { KEPT_COUNT = 6, MOST_LOADS = 2 };

// A value that follows from a frame's registers: start with the base plus the first offset, and for
// each load take the word at that address plus the next offset. All zeros is unknown.
struct frame_value {
    bool is_known;
    uint8_t base, loads;
    int32_t offsets[MOST_LOADS + 1];
};

// The caller's registers.
struct frame_layout {
    struct frame_value pc, sp, kept[KEPT_COUNT];
};
