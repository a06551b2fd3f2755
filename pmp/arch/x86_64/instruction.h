// Part of pmp/arch/instruction.h.
#pragma once

enum { MIN_INSTRUCTION_SIZE = 1, MAX_INSTRUCTION_SIZE = 15, DIRECT_CALL_SIZE = 5 };

// General registers, numbered as instructions encode them.
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R12 = 12, R13, R14, R15 };
enum { GENERAL_SP = RSP, GENERAL_FP = RBP, GENERAL_COUNT = 16 };

// Writes of one byte are not seen, nor operands that an instruction only implies, other than the
// stack and frame pointers. INSTRUCTION_OTHER may write both `destination` and `source`.
struct instruction {
    enum instruction_kind kind;
    unsigned size;
    int64_t value;
    int destination, source;
};
