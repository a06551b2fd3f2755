// Decodes one instruction, as far as the stack and the flow of control are concerned.
#pragma once

#include "collapse/base/cursor.h"

enum { MAX_INSTRUCTION_SIZE = 15 };

enum instruction_kind {
    INSTRUCTION_INVALID,
    INSTRUCTION_OTHER,
    INSTRUCTION_PADDING,
    INSTRUCTION_ADJUST_SP, // sp += value; pushes and pops too
    INSTRUCTION_PUSH_FP,
    INSTRUCTION_POP_FP,
    INSTRUCTION_LOAD_FP,    // fp = *(sp + value)
    INSTRUCTION_FP_FROM_SP, // fp = sp + value
    INSTRUCTION_SP_FROM_FP, // sp = fp + value
    INSTRUCTION_LEAVE,
    INSTRUCTION_CLOBBER_SP,
    INSTRUCTION_CLOBBER_FP,
    INSTRUCTION_CALL, // to the next instruction + value, as for the two after it
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH,
    INSTRUCTION_CALL_INDIRECT,
    INSTRUCTION_JUMP_INDIRECT,
    INSTRUCTION_JUMP_VIA_SLOT, // through a global pointer: a PLT stub or a tail call
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
};

struct instruction {
    enum instruction_kind kind;
    unsigned size;
    int64_t value;
};

struct instruction instruction_decode(struct bytes code);
