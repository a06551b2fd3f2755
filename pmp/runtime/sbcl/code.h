// SBCL's code objects, found from an address inside them. One can move or be freed at any
// collection, so each is checked again when it is used.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/sbcl/debug_info.h"

struct lisp_code {
    uint64_t addr;
    struct address_range instructions;
    uint64_t stamp;
    struct lisp_functions functions;
};

// Set `heap` and `spaces`, and zero the rest.
struct lisp_codes {
    struct lisp_heap heap;
    struct address_range spaces[2]; // in which code can lie
    struct int_map by_pc, by_addr;  // one more than a place in `known`
    VEC(struct lisp_code) known;
    size_t name_bytes;
    struct peek own_memory;
};

void lisp_codes_clear(struct lisp_codes *codes);
// NULL if `pc` is in none that can be read. Valid until the next call.
const struct lisp_code *lisp_codes_find(struct lisp_codes *codes, struct peek *memory, uint64_t pc);
// Whether the names of the first few, which are SBCL's own, can be read.
bool lisp_codes_check(struct lisp_codes *codes, struct peek *memory, uint64_t first_addr);
