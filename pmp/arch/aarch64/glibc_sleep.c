#include "pmp/arch/glibc_sleep.h"

#include "pmp/arch/instruction.h"

// Whether the code leads straight back to the call that it follows, and zeroes three arguments on
// the way. If so, gives the place in its frame of the int that it zeroes too.
static bool is_in_loop(struct code_reader memory, uint64_t return_addr, uint64_t *above_sp)
{
    enum { LONGEST_LOOP = 16, FUTEX = 1, ALL = 0xf }; // a bit for that, and for x1 to x3
    unsigned zeroed = 0;
    uint64_t pc = return_addr;
    for (int i = 0; i < LONGEST_LOOP; i++) {
        uint32_t word = code_word_at(memory, pc);
        struct instruction next = instruction_of_word(word);
        pc += INSTRUCTION_SIZE;
        if (next.kind == INSTRUCTION_CALL)
            return pc == return_addr && (zeroed & ALL) == ALL;
        if (next.kind == INSTRUCTION_JUMP)
            pc += next.value;
        else if (!instruction_runs_on(next))
            return false;
        if (next.kind == INSTRUCTION_CONSTANT && !next.value && next.destination > 0)
            zeroed |= 1u << next.destination;
        if ((word & 0xffc003ff) == 0xb90003ff) { // str wzr, [sp, offset]
            zeroed |= FUTEX;
            *above_sp = (word >> 10 & 0xfff) * sizeof(int);
        }
    }
    return false;
}

// If the function that waits has a frame, the return address lies below the loop's. It cannot be a
// stale one, since the loop is never left.
bool glibc_sleeps_for_good(struct code_reader memory, uint64_t sp, uint64_t futex_addr,
                           uint64_t link)
{
    uint64_t words[48], size = futex_addr - sp, above_sp = 0;
    if (link && is_in_loop(memory, link, &above_sp))
        return above_sp == size;
    if (size > sizeof(words) || memory.read(memory.context, sp, words, size) != size)
        return false;
    for (size_t i = 0; i < size / sizeof(*words); i++)
        if (is_in_loop(memory, frame_plain_address(words[i], sp), &above_sp) &&
            (i + 1) * sizeof(*words) + above_sp <= size)
            return true;
    return false;
}
