// Streams JSON, with commas and escapes in the right places.
//
// `key` names the value inside an object, and is NULL inside an array or at the top. Strings come
// out as clean UTF-8 (see text.h) with '<' escaped, so the output is also safe inside a <script>.
// Write errors show in ferror(out).
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_writer {
    FILE *out;
    bool needs_comma;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

// NULL is written as null.
void json_put_string(struct json_writer *json, const char *key, const char *value);
void json_put_int(struct json_writer *json, const char *key, int64_t value);
// A whole number exactly, any other to 15 digits, and NaN or an infinity as null.
void json_put_number(struct json_writer *json, const char *key, long double value);
// In seconds, to the microsecond.
void json_put_seconds(struct json_writer *json, const char *key, int64_t ns);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_null(struct json_writer *json, const char *key);
// `value` must be JSON already.
void json_put_raw(struct json_writer *json, const char *key, const char *value);
