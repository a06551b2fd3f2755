#include "pmp/runtime/python/values.h"

#include <sys/param.h>

enum { WORD = sizeof(uint64_t), UNIT = 2, MOST_KEPT = 256, LONGEST_TABLE = 1 << 16 };

static uint64_t bottom_of(const struct python_heap *heap, const struct python_frame *frame)
{
    const int64_t *at = heap->layout.at;
    if (at[FRAME_VALUES])
        return python_word(heap, frame->addr, FRAME_VALUES);
    return frame->addr + at[FRAME_VARIABLES] +
           (uint64_t)(uint32_t)python_int32(heap, frame->code, CODE_VARIABLE_COUNT) * WORD;
}

// From 3.14 its low bits are tags.
static uint64_t value_at(const struct python_heap *heap, uint64_t addr)
{
    return peek_word(heap->memory, addr) / WORD * WORD;
}

uint64_t python_value(const struct python_heap *heap, const struct python_frame *frame,
                      size_t index)
{
    return value_at(heap, bottom_of(heap, frame) + index * WORD);
}

uint64_t python_first_argument(const struct python_heap *heap, const struct python_frame *frame)
{
    return value_at(heap, frame->addr + heap->layout.at[FRAME_VARIABLES]);
}

// Six bits a byte, the highest first.
static uint64_t next_number(struct peek *memory, uint64_t *addr, uint64_t end)
{
    enum { BITS = 6, GOES_ON = 1 << BITS };
    uint64_t number = 0;
    for (uint64_t byte = GOES_ON; byte & GOES_ON && *addr < end;) {
        byte = peek_uint(memory, (*addr)++, 1);
        number = number << BITS | byte % GOES_ON;
    }
    return number;
}

// Each entry is a start, a length, a handler, and twice the depth.
static uint64_t depth_by_table(struct python_heap *heap, struct python_frame *frame)
{
    uint64_t table = python_word(heap, frame->code, CODE_HANDLERS);
    int64_t offset;
    if (!python_is(heap, frame->code, PYTHON_CODE) || !python_is(heap, table, PYTHON_BYTES) ||
        !python_frame_offset(heap, frame, &offset))
        return 0;
    uint64_t addr = table + heap->layout.at[BYTES_DATA];
    uint64_t end = addr + MIN(python_word(heap, table, OBJECT_LENGTH), LONGEST_TABLE);
    while (addr < end) {
        uint64_t entry[4];
        for (size_t i = 0; i < ARRAY_LEN(entry); i++)
            entry[i] = next_number(heap->memory, &addr, end);
        if ((uint64_t)(offset / UNIT) - entry[0] < entry[1])
            return entry[3] / 2;
    }
    return 0;
}

size_t python_kept_count(struct python_heap *heap, struct python_frame *frame)
{
    const int64_t *at = heap->layout.at;
    if (at[CODE_HANDLERS])
        return MIN(depth_by_table(heap, frame), MOST_KEPT);
    uint64_t blocks = (uint32_t)python_int32(heap, frame->addr, FRAME_BLOCK_COUNT);
    uint64_t last = frame->addr + at[FRAME_BLOCKS] + (blocks - 1) * at[BLOCK_SIZE];
    return blocks ? MIN((uint32_t)python_int32(heap, last, BLOCK_LEVEL), MOST_KEPT) : 0;
}

uint64_t python_awaited(const struct python_heap *heap, const struct python_frame *frame)
{
    const int64_t *at = heap->layout.at;
    uint64_t base = at[FRAME_VALUES] ? bottom_of(heap, frame) : frame->addr + at[FRAME_VARIABLES];
    uint64_t end =
        at[FRAME_VALUES_END]
            ? python_word(heap, frame->addr, FRAME_VALUES_END)
            : base + (uint64_t)(uint32_t)python_int32(heap, frame->addr, FRAME_VALUE_COUNT) * WORD;
    return value_at(heap, end - at[AWAITED_DEPTH] * WORD);
}
