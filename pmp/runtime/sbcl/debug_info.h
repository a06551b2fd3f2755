// Which function each part of a code object belongs to.
//
// SBCL is released every month, and the slots move. So each is known by what it holds, and a map
// is believed only if it can be read to its very end and all its places lie in the code.
#pragma once

#include "pmp/runtime/sbcl/objects.h"

struct lisp_function {
    // Offsets in the instructions. The rarely used parts of all functions come last.
    uint32_t start, cold_start;
    uint32_t name; // an offset in `names`
};

// All zeros is empty.
struct lisp_functions {
    VEC(struct lisp_function) list;
    struct text names; // the file's comes first
    bool are_routines; // written in assembly, with no frames of their own
};

void lisp_functions_deinit(struct lisp_functions *functions);
// Fills an empty one for the code object at `addr`, which has `size` bytes of instructions.
bool lisp_functions_read(struct lisp_heap *heap, uint64_t addr, uint64_t size,
                         struct lisp_functions *functions);
// NULL if no function holds the offset.
const char *lisp_functions_name(const struct lisp_functions *functions, uint64_t offset);
