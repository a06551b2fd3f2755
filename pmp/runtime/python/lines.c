#include "pmp/runtime/python/lines.h"

// To 3.9: pairs of how many bytes to pass, and how many lines to go on by after them.
static struct python_line by_steps(struct cursor in, uint32_t line, uint64_t offset)
{
    for (uint64_t end = 0; cursor_remaining(&in) >= 2; line += cursor_int(&in, 1))
        if ((end += cursor_uint(&in, 1)) > offset)
            return (struct python_line){line, true};
    return (struct python_line){line, false};
}

// 3.10: pairs of a range's size, and how far its line is from the last.
static struct python_line by_ranges(struct cursor in, uint32_t line, uint64_t offset)
{
    enum { NO_LINE = -128 };
    for (uint64_t end = 0; cursor_remaining(&in) >= 2;) {
        end += cursor_uint(&in, 1);
        int64_t step = cursor_int(&in, 1);
        line += step == NO_LINE ? 0 : step;
        if (end > offset)
            return (struct python_line){step == NO_LINE ? 0 : line, true};
    }
    return (struct python_line){line, false};
}

// Six bits to a byte, and the sign in the lowest.
static uint32_t take_signed(struct cursor *in)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
        byte = cursor_uint(in, 1);
        value |= (byte & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

// From 3.11: only an entry's first byte has its top bit set. Columns follow, and are passed over.
static struct python_line by_locations(struct cursor in, uint32_t line, uint64_t offset)
{
    enum { SAME_LINE = 10, ANY_LINE = 13, NO_LINE = 15, UNIT = 2 };
    for (uint64_t end = 0; cursor_remaining(&in);) {
        unsigned first = cursor_uint(&in, 1), kind = first >> 3 & 15;
        if (!(first & 128))
            continue;
        if (kind >= SAME_LINE && kind < NO_LINE)
            line += kind < ANY_LINE ? kind - SAME_LINE : take_signed(&in);
        end += (uint64_t)UNIT * ((first & 7) + 1);
        if (end > offset)
            return (struct python_line){kind == NO_LINE ? 0 : line, !in.failed};
    }
    return (struct python_line){line, false};
}

struct python_line python_line_at(struct bytes table, int minor, int32_t first_line,
                                  uint64_t offset)
{
    return (minor >= 11   ? by_locations
            : minor == 10 ? by_ranges
                          : by_steps)(cursor_at(table, 0), first_line, offset);
}
