// Many small reads of a target, through a cache that lasts for one sample. A call into the kernel
// costs as much as copying a page, so each page is asked for once.
//
// A read that fails gives zeros and sets `failed`, which stays set: check it once, after a group of
// reads and in every loop.
#pragma once

#include "pmp/target/target.h"

struct peek {
    const struct target *target;
    bool failed;
    struct peek_pages *pages;
};

// Forgets all that has been read. All zeros may be started.
void peek_start(struct peek *peek, const struct target *target);
void peek_deinit(struct peek *peek);

// Says that these bytes will be wanted, as far as they lie in the page of the first. peek_fetch
// reads all such ranges in one call.
void peek_expect(struct peek *peek, uint64_t addr, size_t size);
void peek_fetch(struct peek *peek);

// Returns whether this one read succeeded.
bool peek_bytes(struct peek *peek, uint64_t addr, void *buffer, size_t size);
// An unsigned integer of 1 to 8 bytes.
uint64_t peek_uint(struct peek *peek, uint64_t addr, size_t size);
// A NUL-terminated string, cut to fit.
const char *peek_string(struct peek *peek, uint64_t addr, char *buffer, size_t size);

// Reads machine code within a range, and sets no `failed`.
struct peeked_code {
    struct peek *memory;
    uint64_t start, end;
};
struct code_reader peek_code(struct peeked_code *code);

static inline uint64_t peek_word(struct peek *peek, uint64_t addr)
{
    return peek_uint(peek, addr, sizeof(uint64_t));
}

static inline int32_t peek_int32(struct peek *peek, uint64_t addr)
{
    return (int32_t)peek_uint(peek, addr, sizeof(int32_t));
}

// Whether a read has failed since the last call.
static inline bool peek_take_failure(struct peek *peek)
{
    bool failed = peek->failed;
    peek->failed = false;
    return failed;
}
