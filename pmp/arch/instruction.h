// One decoded instruction, as far as the stack and the flow of control are concerned. Only pmp/arch
// uses this.
#pragma once

#include "pmp/arch/code.h"

enum { NO_REGISTER = -1 };

enum instruction_kind {
    INSTRUCTION_INVALID,
    INSTRUCTION_OTHER, // what it writes is unknown
    INSTRUCTION_PADDING,
    INSTRUCTION_MOVE,     // destination = source + value
    INSTRUCTION_CONSTANT, // destination = value
    INSTRUCTION_SUM,      // destination = source + value * second
    INSTRUCTION_LOAD,     // destination = *(source + value)
    INSTRUCTION_STORE,    // *(destination + value) = source
    INSTRUCTION_PUSH,     // of `source`, if that is a register
    INSTRUCTION_POP,      // into `destination`, likewise
    INSTRUCTION_LEAVE,
    INSTRUCTION_CALL, // to the next instruction + value, as for the two after it
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH,
    INSTRUCTION_CALL_INDIRECT,
    INSTRUCTION_JUMP_INDIRECT,
    INSTRUCTION_JUMP_VIA_SLOT, // through a global pointer: a PLT stub or a tail call
    INSTRUCTION_RETURN,        // which pops `value` bytes more
    INSTRUCTION_TRAP,
};

#ifdef __aarch64__
#include "pmp/arch/aarch64/instruction.h"
#else
#include "pmp/arch/x86_64/instruction.h"
#endif

struct instruction instruction_decode(struct bytes code);

// Whether it changes a general register, other than by a call.
bool instruction_writes(struct instruction instruction, int number);
// Whether it changes one that holds an argument of a function.
bool instruction_writes_argument(struct instruction instruction);

// Whether the next instruction is always the one to run after it.
static inline bool instruction_runs_on(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_OTHER && instruction.kind <= INSTRUCTION_LEAVE;
}

static inline bool instruction_calls(struct instruction instruction)
{
    return instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_CALL_INDIRECT;
}

// Saves reading each instruction of a run by itself. Set `reader`, and zero the rest.
struct code_window {
    struct code_reader reader;
    uint8_t bytes[256];
    uint64_t addr;
    size_t size;
};

// The code from `pc`, with a whole instruction if that can be read.
struct bytes code_window_at(struct code_window *window, uint64_t pc);

// Whether the instructions just before `addr` can be shown to give up a frame.
bool code_follows_epilogue(struct code_reader reader, uint64_t addr);
// How many bytes the stub that jumps at `addr` has taken from the stack, for its target to give
// back.
int64_t code_pushed_by_stub(struct code_reader reader, uint64_t addr);
// Whether the code at `pc` is libgcc's change to the stack of an exception's handler, or the
// jump that follows.
bool code_enters_handler(struct code_window *window, uint64_t pc);
// Whether a function is the one in which a libc tests for cancellation, and then makes the system
// call whose number is its second argument.
bool code_is_cancellation_point(struct code_reader reader, uint64_t addr);
