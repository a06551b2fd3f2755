#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define MACHINE_NAME "arm64"
enum { MACHINE_IN_ELF = 183 };

// DWARF's numbers, which are also libunwind's.
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_PC = 32, REGISTER_COUNT = 33 };

// Unwind tables also say where vector registers are saved.
enum { CFI_COLUMN_COUNT = 128 };

enum { RED_ZONE_SIZE = 0 };

enum { SYSCALL_INSTRUCTION_SIZE = 4 };

// No breakpoint is set. The kernel turns a thread's breakpoints off to step over one, and a stop
// before that step would leave them off, for a debugger too.
enum { BREAKPOINT_SIZE = 0 };

// Before it reports a stop, the kernel sends the thread back to make its call again, or gives it
// the result, and then forgets the call.
enum { MACHINE_FORGETS_CALL = true };
// Lisp has a stack of its own beside the thread's.
enum { SBCL_SHARES_STACK = false };
// NT_ARM_TLS, the register set that holds the thread pointer.
enum { THREAD_POINTER_NOTE = 0x401 };

// The content of an NT_PRSTATUS register set.
typedef struct user_regs_struct kernel_registers;

// The registers that a function gives back as it got them, apart from the stack pointer.
#define KEPT_REGISTERS                                      \
    {                                                       \
        REGISTER_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28 \
    }
// A call leaves its return address here. A function that makes none need not save it.
enum { REGISTER_LINK = 30, CALL_PUSHES = 0 };
// One more may lead to the caller, in the innermost frame.
enum { REGISTER_INNERMOST = REGISTER_LINK };
// The one in which a function returns a number.
enum { REGISTER_RESULT = 0 };
enum { KEPT_COUNT = 11 };
