// Finds the instructions that lead into a function.
#include "pmp/arch/instruction.h"

// A compiler may put other work between an adrp and the add that completes it.
static bool takes_address(struct code_search search, uint32_t word, uint64_t addr)
{
    enum { PAGE = 4096, MOST_BETWEEN = 32 };
    uint64_t loaded = word_loaded_address(word, addr);
    if (!loaded || loaded != (word >> 31 ? search.start - search.start % PAGE : search.start))
        return false;
    int holder = (int)(word & 0x1f);
    bool takes = !(word >> 31);
    for (uint64_t i = 1; i <= MOST_BETWEEN && !takes; i++) {
        struct instruction next =
            instruction_of_word(code_word_at(search.reader, addr + i * INSTRUCTION_SIZE));
        takes = next.kind == INSTRUCTION_MOVE && next.source == holder &&
                loaded + next.value == search.start;
    }
    // A libc's handler for cancellation only compares the thread's pc with that one's.
    return takes && !code_is_cancellation_point(search.reader, search.start);
}

enum code_entry code_next_entry(struct code_search search, struct bytes code, uint64_t addr,
                                uint64_t *after)
{
    for (size_t at = 0; at + INSTRUCTION_SIZE <= code.size; at += INSTRUCTION_SIZE) {
        uint32_t word;
        memcpy(&word, code.data + at, sizeof(word));
        *after = addr + at + INSTRUCTION_SIZE;
        // Branches, adr and adrp all have these two bits so.
        if ((word & 0x18000000) != 0x10000000)
            continue;
        if (takes_address(search, word, addr + at))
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
    struct instruction instruction = instruction_of_word(code_word_at(reader, addr));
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
