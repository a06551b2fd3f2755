// Building text, and making text from a target or a file safe to show.
#pragma once

#include "collapse/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

// A growing string. All zeros is empty; after any append `data` is NUL-terminated.
struct text {
    char *data;
    size_t len;
    size_t cap;
};

void text_append(struct text *text, const char *bytes, size_t len);
void text_printf(struct text *text, const char *fmt, ...) PRINTF_LIKE(2, 3);
// Appends one character, whose code is at most 0x10ffff.
void text_append_utf8(struct text *text, uint32_t code);
// Appends valid UTF-8 with no control codes: those become spaces, and bad bytes U+FFFD.
void text_append_clean(struct text *text, const char *bytes, size_t len);
void text_clear(struct text *text);
void text_deinit(struct text *text);

static inline const char *text_str(const struct text *text)
{
    return text->data ? text->data : "";
}

// Whether text_append_clean would leave these bytes as they are.
bool text_is_clean(const char *bytes, size_t len);
size_t text_characters(const char *text);
// What follows that many characters, or the text's end.
const char *text_skip_characters(const char *text, size_t count);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
// The same, in upper or lower case.
bool path_has_suffix(const char *path, const char *suffix);
// The part after the last slash.
const char *path_basename(const char *path);
// "" for one, otherwise "s".
const char *plural(unsigned long long count);
