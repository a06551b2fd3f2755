// Reads little-endian values from bytes that cannot be trusted.
//
// A read past the end gives zero and sets `failed`, which stays set: check it once, after a group
// of reads and in every loop.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct cursor {
    struct bytes in;
    size_t offset;
    bool failed;
};

static inline struct cursor cursor_at(struct bytes in, uint64_t offset)
{
    bool outside = offset > in.size;
    return (struct cursor){in, outside ? in.size : offset, outside};
}

static inline size_t cursor_remaining(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->in.size - cursor->offset;
}

// The next `size` bytes, or none.
static inline struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_remaining(cursor))
        cursor->failed = true;
    if (cursor->failed || !cursor->in.data)
        return (struct bytes){0};
    cursor->offset += size;
    return (struct bytes){cursor->in.data + cursor->offset - size, size};
}

// An unsigned integer of 1 to 8 bytes.
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    struct bytes taken = cursor_take(cursor, size);
    if (taken.size)
        memcpy(&value, taken.data, size);
    return value;
}

// A signed integer of 1 to 8 bytes.
static inline int64_t cursor_int(struct cursor *cursor, size_t size)
{
    unsigned unused_bits = 64 - 8 * size;
    return (int64_t)(cursor_uint(cursor, size) << unused_bits) >> unused_bits;
}

// ULEB128, which protobuf and Go call a varint.
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_uint(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor->failed = true;
    return 0;
}

// A NUL-terminated string, or "".
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_remaining(cursor);
    size_t len = left ? strnlen((const char *)cursor->in.data + cursor->offset, left) : 0;
    struct bytes taken = cursor_take(cursor, len + 1);
    return taken.size ? (const char *)taken.data : "";
}
