// Decodes one instruction, as far as the stack and the flow of control are concerned.
#pragma once

#include "pmp/arch/code.h"

enum { MAX_INSTRUCTION_SIZE = 15 };

// General registers, numbered as instructions encode them.
enum {
    NO_REGISTER = -1,
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R12 = 12,
    R13,
    R14,
    R15,
    GENERAL_COUNT
};

enum instruction_kind {
    INSTRUCTION_INVALID,
    INSTRUCTION_OTHER, // it may write `destination` and `source`
    INSTRUCTION_PADDING,
    INSTRUCTION_MOVE,  // destination = source + value
    INSTRUCTION_LOAD,  // destination = *(source + value)
    INSTRUCTION_STORE, // *(destination + value) = source
    INSTRUCTION_PUSH,  // of `source`, if that is a register
    INSTRUCTION_POP,   // into `destination`, likewise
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

struct instruction {
    enum instruction_kind kind;
    unsigned size;
    int64_t value;
    int destination, source;
};

struct instruction instruction_decode(struct bytes code);

// Saves reading each instruction of a run by itself. Set `reader`, and zero the rest.
struct code_window {
    struct code_reader reader;
    uint8_t bytes[256];
    uint64_t addr;
    size_t size;
};

// The code from `pc`, with a whole instruction if that can be read.
struct bytes code_window_at(struct code_window *window, uint64_t pc);

// Whether it changes a general register. Not seen are calls, writes of one byte, and operands that
// an instruction only implies, other than the stack and frame pointers.
bool instruction_writes(struct instruction instruction, int number);

// Whether the next instruction is always the one to run after it.
static inline bool instruction_runs_on(struct instruction instruction)
{
    return instruction.kind >= INSTRUCTION_OTHER && instruction.kind <= INSTRUCTION_LEAVE;
}
