// CPython's frames, among the native ones.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader python_frame_reader;

// What the reader takes from the module's symbols.
struct python_symbols {
    int minor;
    uint64_t runtime_addr;
    struct address_range module, evaluator;
};

// As the reader's `open`.
void *python_open(struct python_symbols symbols, struct peek *memory, struct text *trouble);
