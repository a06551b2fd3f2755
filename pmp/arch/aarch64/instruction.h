// Part of pmp/arch/instruction.h.
#pragma once

enum { INSTRUCTION_SIZE = 4, DIRECT_CALL_SIZE = INSTRUCTION_SIZE };
enum { MIN_INSTRUCTION_SIZE = INSTRUCTION_SIZE, MAX_INSTRUCTION_SIZE = INSTRUCTION_SIZE };

// General registers have DWARF's numbers. The zero register counts as none.
enum { GENERAL_FP = REGISTER_FP, GENERAL_SP = REGISTER_SP, GENERAL_COUNT = 32 };

struct instruction {
    enum instruction_kind kind;
    unsigned size;
    int64_t value;
    int destination, source;
    int second;        // of a load or store of two words, the register of the upper one
    int32_t writeback; // what a load or a store adds to its base afterwards
    uint32_t spoiled;  // a bit for each further register that it writes
};

// It holds a system call's number.
enum { NUMBER_REGISTER = 8 };

// The second is "stp x16, x30, [sp, -16]!", with which the first stub of a PLT starts.
enum { WORD_SVC = 0xd4000001, WORD_SAVES_FOR_LOADER = 0xa9bf7bf0 };
// "bti c", which marks where a call through a register may land.
enum { WORD_BTI = 0xd503245f };

// The instruction at an address, or 0, which is none.
static inline uint32_t code_word_at(struct code_reader reader, uint64_t addr)
{
    uint32_t word;
    return reader.read(reader.context, addr, &word, sizeof(word)) == sizeof(word) ? word : 0;
}

struct instruction instruction_of_word(uint32_t word);

static inline struct instruction instruction_at(struct code_reader reader, uint64_t addr)
{
    return instruction_of_word(code_word_at(reader, addr));
}

// Whether it is an adr or an adrp; and if so, the address that it gives at `pc`.
bool word_loads_address(uint32_t word, uint64_t pc, uint64_t *addr);
