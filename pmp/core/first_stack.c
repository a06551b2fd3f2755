#include "pmp/core/first_stack.h"

#include <sys/param.h>

// From that pointer upwards lie the number of arguments, a pointer to each and a null one, the same
// for the environment, and the auxiliary vector.
uint64_t core_find_initial_sp(const struct core_file *core, uint64_t random_addr)
{
    enum { WORD = sizeof(uint64_t), MOST_WORDS = 1 << 18, COMPARED_SIZE = 4 * WORD };
    const struct core_segment *stack = core_file_segment(core, random_addr);
    struct bytes vector = core->notes.auxiliary_vector;
    if (!stack || vector.size < COMPARED_SIZE)
        return 0;
    size_t count = MIN((random_addr - stack->start) / WORD, MOST_WORDS);
    uint64_t base = random_addr / WORD * WORD - count * WORD;
    CLEANUP(free_ptr) uint64_t *words = mem_zeroed(count, WORD);
    if (core_file_read(core, base, words, count * WORD) != count * WORD)
        return 0;
    size_t at = count - MIN(count, COMPARED_SIZE / WORD);
    while (at && memcmp(&words[at], vector.data, COMPARED_SIZE) != 0)
        at--;
    // A program may move and clear those pointers, but no pointer is as small as their number.
    for (size_t end = at; at--;)
        if (words[at] && words[at] < end - at)
            return base + at * WORD;
    return 0;
}
