// Reads JSON where it lies, without building a tree.
//
// A profile is millions of small values, and a tree of them would be many times the size of the
// text. So the text is checked once and then walked. Every function accepts a missing value, or one
// of another type, and gives a missing value or the fallback.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/error.h"
#include "collapse/base/hash.h"
#include "collapse/base/text.h"

enum { JSON_MAX_DEPTH = 200 };

struct json_document {
    const char *text;
    struct int_map ends; // from the offset of each long array or object to that of its end
};

// A value in a document. All zeros is a missing one.
struct json {
    const struct json_document *document;
    const char *at;
};

// `text` must be followed by a NUL, and outlive the document.
MUST_USE struct error *json_document_init(struct json_document *document, struct bytes text);
void json_document_deinit(struct json_document *document);
struct json json_root(const struct json_document *document);

// Takes time in proportion to the number of members.
struct json json_get(struct json object, const char *key);
struct json json_first(struct json array);
// The element of an array that follows this one.
struct json json_next(struct json element);
size_t json_length(struct json array);

#define json_each(element, array) \
    for (struct json element = json_first(array); element.at; element = json_next(element))

bool json_is_array(struct json value);
bool json_is_string(struct json value);
bool json_is_number(struct json value);
bool json_is_true(struct json value);
// Whether the value is this string, which must need no escapes.
bool json_equals(struct json value, const char *text);

// Exact for every 64-bit integer.
long double json_number(struct json value, long double fallback);
// The fallback also stands for a number that is not whole or does not fit.
int64_t json_int(struct json value, int64_t fallback);
// Replaces the content of `text` with the string, or with nothing. Half a surrogate pair becomes
// U+FFFD, and \u0000 a NUL inside the text.
void json_string(struct json value, struct text *text);

// An error that says where the value is.
MUST_USE struct error *json_error(struct json value, const char *fmt, ...) PRINTF_LIKE(2, 3);
