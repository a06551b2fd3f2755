// Lisp data on SBCL's heap. A collection may be moving it, and these follow what has moved.
#pragma once

#include "pmp/runtime/frame_reader.h"

enum { LISP_WORD = 8, LISP_ALIGNMENT = 16 };

// The low byte of an object's first word.
enum lisp_type {
    LISP_BIGNUM = 0x11,
    LISP_SYMBOL = 0x2d,
    LISP_CODE = 0x35,
    LISP_VECTOR = 0x89,
    LISP_BYTES = 0x9d,
    LISP_SIGNED_BYTES = 0xbd,
    LISP_BASE_STRING = 0xe1,
    LISP_WIDE_STRING = 0xe5,
};

struct lisp_heap {
    struct peek *memory;    // set it before each use
    uint64_t packages_addr; // of the variable that holds the vector of them
    // Where symbols keep their package's number. The first that has one beside its name sets this.
    bool has_ids_by_names;
};

static inline bool lisp_is_fixnum(uint64_t value)
{
    return !(value & 1);
}

bool lisp_is_instance(uint64_t value);
bool lisp_is_cons(const struct lisp_heap *heap, uint64_t value);
bool lisp_has_type(const struct lisp_heap *heap, uint64_t value, enum lisp_type type);
// Of the first word of what a value points to.
uint64_t lisp_addr(const struct lisp_heap *heap, uint64_t value);
uint64_t lisp_car(const struct lisp_heap *heap, uint64_t cons);
uint64_t lisp_cdr(const struct lisp_heap *heap, uint64_t cons);
// 0 beyond the end, or if it is not a structure, or not a simple vector.
uint64_t lisp_slot(const struct lisp_heap *heap, uint64_t instance, unsigned index);
uint64_t lisp_element(const struct lisp_heap *heap, uint64_t vector, uint64_t index);
// These two are for any kind of vector.
uint64_t lisp_length(const struct lisp_heap *heap, uint64_t vector);
uint64_t lisp_content_addr(const struct lisp_heap *heap, uint64_t vector);

// Appends the start of a string, as UTF-8. False if it is none.
bool lisp_append_string(const struct lisp_heap *heap, uint64_t string, struct text *out);
// Appends a function's name as it is written in CL-USER, with # for any part that is no symbol,
// string, small integer or list.
void lisp_append_name(struct lisp_heap *heap, uint64_t name, struct text *out);
