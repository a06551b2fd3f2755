// Reads the bytes as a saved dump, and judges, shows and saves what is accepted.
#include "tests/fuzz/use_snapshot.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(snapshot_destroy_at_exit) struct snapshot *snapshot = read_saved(data, size, false);
    if (snapshot)
        use_snapshot(snapshot);
    return 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

struct member {
    size_t start, size;
};

// A member with a plain value, from its comma on; all zeros if none comes after `at`.
static struct member next_member(const uint8_t *data, size_t size, size_t at)
{
    for (; at + 1 < size; at++) {
        size_t end = at + 1;
        if (data[at] != ',' || data[end] != '"')
            continue;
        while (end < size && !strchr(",{}[]", data[end]))
            end++;
        if (end < size && strchr(",}", data[end]) && memchr(data + at, ':', end - at))
            return (struct member){at, end - at};
    }
    return (struct member){0};
}

// Most changes of bytes only break the JSON. Moving members about keeps it whole, and makes the
// combinations that no real dump has.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    struct member from = next_member(data, size, hash_u64(seed) % (size + 1)),
                  to = next_member(data, size, hash_u64(~seed) % (size + 1));
    if (seed % 3 == 0 || !from.size || !to.size || size + from.size > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    if (seed % 3 == 1) {
        memmove(data + to.start, data + to.start + to.size, size - to.start - to.size);
        return size - to.size;
    }
    CLEANUP(free_ptr) char *copy = mem_copy(data + from.start, from.size);
    memmove(data + to.start + from.size, data + to.start, size - to.start);
    memcpy(data + to.start, copy, from.size);
    return size + from.size;
}
