// Finds the instructions that lead into a function.
#include "pmp/arch/instruction.h"

enum { PAGE = 4096 };

// A compiler may put the add that completes an adrp far from it, on either side.
static bool has_add_nearby(struct code_reader reader, uint64_t addr, int64_t amount)
{
    uint32_t words[2 * PAGE / INSTRUCTION_SIZE];
    size_t size = reader.read(reader.context, addr - PAGE, words, sizeof(words))
                      ?: reader.read(reader.context, addr - addr % PAGE, words, sizeof(words));
    for (size_t i = 0; i < size / INSTRUCTION_SIZE; i++) {
        struct instruction add = instruction_of_word(words[i]);
        if (add.kind == INSTRUCTION_MOVE && add.value == amount && add.source != GENERAL_SP)
            return true;
    }
    return false;
}

// With an adr, an adrp, or a movz or a movk of its lowest bits beside one of the next.
static bool takes_address(struct code_search search, uint32_t word, uint64_t addr)
{
    const uint32_t moves_lowest = 0xd2800000 | (search.start & 0xffff) << 5;
    const uint32_t keeps_second = 0xf2a00000 | (search.start >> 16 & 0xffff) << 5;
    uint64_t loaded;
    if ((word & 0xdfffffe0) == moves_lowest)
        return (code_word_at(search.reader, addr + INSTRUCTION_SIZE) & ~0x1fu) == keeps_second ||
               word >> 29 & 1;
    if (!word_loads_address(word, addr, &loaded))
        return false;
    int64_t rest = (int64_t)(search.start % PAGE);
    return word >> 31 ? loaded + rest == search.start &&
                            (!rest || has_add_nearby(search.reader, addr, rest))
                      : loaded == search.start;
}

// Padding between two functions is passed through.
static bool is_fallen_into(struct code_search search)
{
    struct instruction before;
    uint64_t addr = search.start;
    do
        before = instruction_at(search.reader, addr -= INSTRUCTION_SIZE);
    while (before.kind == INSTRUCTION_PADDING && search.start - addr < PAGE);
    return instruction_runs_on(before) || before.kind == INSTRUCTION_BRANCH;
}

enum code_entry code_next_entry(struct code_search search, struct bytes code, uint64_t addr,
                                uint64_t *after)
{
    for (size_t at = 0; at + INSTRUCTION_SIZE <= code.size; at += INSTRUCTION_SIZE) {
        uint32_t word;
        memcpy(&word, code.data + at, sizeof(word));
        *after = addr + at + INSTRUCTION_SIZE;
        if (addr + at == search.start && is_fallen_into(search))
            return ENTRY_OTHER;
        // Branches, and the instructions that take an address, all have these two bits so.
        if ((word & 0x18000000) != 0x10000000)
            continue;
        // A libc's handler for cancellation only compares the thread's pc with that one's address.
        if (takes_address(search, word, addr + at) &&
            !code_is_cancellation_point(search.reader, search.start))
            return ENTRY_OTHER;
        struct instruction branch = instruction_of_word(word);
        uint64_t target = *after + branch.value, size = search.end - search.start;
        if (branch.kind < INSTRUCTION_CALL || branch.kind > INSTRUCTION_BRANCH ||
            target - search.start >= size)
            continue;
        if (branch.kind == INSTRUCTION_CALL)
            return ENTRY_BY_CALL;
        if (addr + at - search.start >= size)
            return ENTRY_OTHER;
    }
    return ENTRY_NONE;
}

static bool falls_through(struct code_reader reader, uint64_t addr)
{
    struct instruction instruction = instruction_at(reader, addr);
    return instruction.kind == INSTRUCTION_BRANCH ||
           (instruction_runs_on(instruction) && instruction.kind != INSTRUCTION_PADDING);
}

struct code_search code_run_around(struct code_reader reader, uint64_t pc)
{
    enum { LONGEST = 256 };
    struct code_search run = {reader, pc, pc};
    while (pc - run.start < LONGEST && falls_through(reader, run.start - INSTRUCTION_SIZE))
        run.start -= INSTRUCTION_SIZE;
    run.end = pc - run.start < LONGEST ? pc : run.start;
    return run;
}
