#include "pmp/sample/stack_print.h"

#include "collapse/base/hash.h"

enum { BELOW_SIZE = 512, MOST_IN_USE = 1 << 20 };

static uint64_t digest(const struct target *target, uint64_t addr, size_t size)
{
    CLEANUP(free_ptr) uint8_t *bytes = mem_zeroed(size, 1);
    size_t got = target_read(target, addr, bytes, size);
    return got ? hash_bytes(bytes, got) | 1 : 0;
}

struct stack_print stack_print_read(const struct target *target, uint64_t sp, uint64_t top)
{
    bool knows_size = top > sp && top - sp <= MOST_IN_USE;
    return (struct stack_print){digest(target, sp - BELOW_SIZE, BELOW_SIZE),
                                knows_size ? digest(target, sp, top - sp) : 0};
}
