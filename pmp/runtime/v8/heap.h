// Objects on V8's heap. Node exports their layout as constants, for debuggers.
#pragma once

#include "pmp/runtime/frame_reader.h"

enum v8_constant {
    V8_WORD_SIZE,
    V8_MAP_TYPE,
    V8_FUNCTION_SHARED,
    V8_SHARED_NAME,
    V8_SHARED_SCRIPT,
    V8_SCRIPT_NAME,
    V8_SCRIPT_SOURCE,
    V8_SCOPE_LOCAL_COUNT, // these two count in words
    V8_SCOPE_FIRST_VARIABLE,
    V8_STRING_LENGTH,
    V8_STRING_TEXT,
    V8_STRING_FIRST,
    V8_STRING_SECOND,
    V8_STRING_PARENT,
    V8_STRING_OFFSET,
    V8_STRING_ACTUAL,
    V8_STRING_RESOURCE,
    V8_FIRST_NON_STRING,
    V8_TYPE_SHARED,
    V8_TYPE_SCOPE,
    V8_TYPE_SCRIPT,
    V8_TYPE_DEBUG_INFO,
    V8_FRAME_CONTEXT,
    V8_FRAME_FUNCTION,
    V8_FRAME_BYTECODE,
    V8_CONSTANT_COUNT
};

struct v8_heap {
    int32_t constants[V8_CONSTANT_COUNT];
    struct peek *memory; // set it before each use
};

// False if it is too early or, with `trouble`, if this V8 is not known.
bool v8_heap_read(struct v8_heap *heap, const struct runtime_module *module, struct text *trouble);

// Any other word is a small integer.
static inline bool v8_is_object(uint64_t word)
{
    return (word & 3) == 1;
}

static inline int32_t v8_integer(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_field_addr(const struct v8_heap *heap, uint64_t object,
                                     enum v8_constant field)
{
    return object - 1 + heap->constants[field];
}

// Where an object is now, if a collection that is under way has moved it.
uint64_t v8_follow(const struct v8_heap *heap, uint64_t word);
uint64_t v8_field(const struct v8_heap *heap, uint64_t object, enum v8_constant field);
bool v8_has_type(const struct v8_heap *heap, uint64_t word, enum v8_constant type);
bool v8_is_string(const struct v8_heap *heap, uint64_t word);

// The characters of a string that is in one piece.
struct v8_text {
    uint64_t addr; // 0 if it is not
    uint32_t length;
    unsigned width;
};

struct v8_text v8_string_text(const struct v8_heap *heap, uint64_t string);
// Appends the start of any string, as UTF-8.
bool v8_string_append(const struct v8_heap *heap, uint64_t string, struct text *out);
