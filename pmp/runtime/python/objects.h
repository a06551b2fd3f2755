// Reads CPython's objects. Each function checks the type of what it is given.
#pragma once

#include "pmp/runtime/python/layout.h"

enum python_type { PYTHON_CODE, PYTHON_STR, PYTHON_BYTES, PYTHON_INT, PYTHON_DICT, PYTHON_TYPES };

struct python_heap {
    struct python_layout layout;
    struct peek *memory;          // of the reading under way
    uint64_t types[PYTHON_TYPES]; // as far as they have been met
};

static inline uint64_t python_word(const struct python_heap *heap, uint64_t addr,
                                   enum python_field field)
{
    return peek_word(heap->memory, addr + heap->layout.at[field]);
}

static inline int32_t python_int32(const struct python_heap *heap, uint64_t addr,
                                   enum python_field field)
{
    return peek_int32(heap->memory, addr + heap->layout.at[field]);
}

static inline uint8_t python_byte(const struct python_heap *heap, uint64_t addr,
                                  enum python_field field)
{
    return peek_uint(heap->memory, addr + heap->layout.at[field], 1);
}

bool python_is(struct python_heap *heap, uint64_t object, enum python_type type);
// Whether its type, or one of that type's first bases, has this name.
bool python_is_a(const struct python_heap *heap, uint64_t object, const char *name);
// Appends a string as UTF-8; of a long one, the first 1,024 characters.
bool python_append_string(struct python_heap *heap, uint64_t string, struct text *text);
// 0 unless it is an int that is positive and fits.
uint64_t python_unsigned(struct python_heap *heap, uint64_t object);

// Goes through a dictionary, or through an object's attributes. Only `key` and `value` are public.
struct python_items {
    uint64_t key, value;
    uint64_t entry, values, left;
    size_t entry_size;
};

// What is no dictionary, or has no attributes, has no items.
struct python_items python_dict_items(struct python_heap *heap, uint64_t dict);
struct python_items python_attributes(struct python_heap *heap, uint64_t object);
bool python_next_item(struct python_heap *heap, struct python_items *items);
// The value of the item with this string as its key, or 0.
uint64_t python_find_item(struct python_heap *heap, struct python_items items, const char *key);
