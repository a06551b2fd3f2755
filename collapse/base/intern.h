// Interned strings: equal text has one id. All zeros is an empty table.
#pragma once

#include "collapse/base/hash.h"
#include "collapse/base/vec.h"

typedef uint32_t string_id; // 0 is the empty string

struct strings {
    VEC(struct string_row {
        char *text;
        size_t len;
    })
    rows; // id 1 comes first
    struct hash_index index;
};

string_id strings_intern(struct strings *strings, const char *text, size_t len);
// NUL-terminated, and valid until the table goes.
const char *strings_text(const struct strings *strings, string_id id);
size_t strings_len(const struct strings *strings, string_id id);
// One more than the highest id.
size_t strings_count(const struct strings *strings);
void strings_deinit(struct strings *strings);
