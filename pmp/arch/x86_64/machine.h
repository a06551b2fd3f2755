#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define MACHINE_NAME "x86-64"
enum { MACHINE_IN_ELF = 62 };

// DWARF's numbers, which are also libunwind's.
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT = 17 };

// Unwind tables speak of no others.
enum { CFI_COLUMN_COUNT = REGISTER_COUNT };

// A function may keep live data this far below the stack pointer.
enum { RED_ZONE_SIZE = 128 };

enum { SYSCALL_INSTRUCTION_SIZE = 2, BREAKPOINT_SIZE = 8 };

// At a stop, the kernel still knows the call that the thread was in.
enum { MACHINE_FORGETS_CALL = false };
// Lisp's frames lie on the thread's stack.
enum { SBCL_SHARES_STACK = true };
// The register set that holds the thread pointer, if the main one does not.
enum { THREAD_POINTER_NOTE = 0 };

// The content of an NT_PRSTATUS register set.
typedef struct user_regs_struct kernel_registers;

// The registers that a function gives back as it got them, apart from the stack pointer.
#define KEPT_REGISTERS                 \
    {                                  \
        REGISTER_FP, 3, 12, 13, 14, 15 \
    }
// One more may lead to the caller, in the innermost frame: gcc keeps the caller's stack pointer
// there while it realigns a frame.
enum { REGISTER_INNERMOST = 10 };
// A call leaves its return address on the stack, and in no register.
enum { REGISTER_LINK = -1, CALL_PUSHES = 8 };
// The one in which a function returns a number.
enum { REGISTER_RESULT = 0 };
enum { KEPT_COUNT = 6 };
