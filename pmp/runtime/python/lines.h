// A code object's table of lines, in each of its three encodings.
#pragma once

#include "collapse/base/cursor.h"

struct python_line {
    uint32_t line; // 0 if the instruction has none
    bool is_found; // otherwise the table ended before the instruction, at that line
};

// `offset` counts bytes of bytecode.
struct python_line python_line_at(struct bytes table, int minor, int32_t first_line,
                                  uint64_t offset);
