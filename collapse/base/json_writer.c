#include "collapse/base/json_writer.h"

#include "collapse/base/clock.h"
#include "collapse/base/text.h"

#include <math.h>
#include <string.h>

static void write_string(FILE *out, const char *value)
{
    CLEANUP(text_deinit) struct text cleaned = {0};
    size_t len = strlen(value);
    if (!text_is_clean(value, len)) {
        text_append_clean(&cleaned, value, len);
        value = cleaned.data;
    }
    putc_unlocked('"', out);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            putc_unlocked('\\', out);
        if (*value == '<')
            fputs_unlocked("\\u003c", out);
        else
            putc_unlocked(*value, out);
    }
    putc_unlocked('"', out);
}

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    json->needs_comma = true;
    if (key) {
        write_string(json->out, key);
        putc_unlocked(':', json->out);
    }
}

static void write_bracket(struct json_writer *json, char bracket, bool closes)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = closes;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_value(json, key);
    write_bracket(json, '{', false);
}

void json_end_object(struct json_writer *json)
{
    write_bracket(json, '}', true);
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_value(json, key);
    write_bracket(json, '[', false);
}

void json_end_array(struct json_writer *json)
{
    write_bracket(json, ']', true);
}

void json_put_raw(struct json_writer *json, const char *key, const char *value)
{
    begin_value(json, key);
    fputs_unlocked(value, json->out);
}

void json_put_string(struct json_writer *json, const char *key, const char *value)
{
    if (!value) {
        json_put_null(json, key);
        return;
    }
    begin_value(json, key);
    write_string(json->out, value);
}

void json_put_int(struct json_writer *json, const char *key, int64_t value)
{
    // Tables hold millions of these, and printf takes several times as long.
    char digits[24];
    char *at = digits + sizeof(digits);
    *--at = '\0';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--at = '-';
    json_put_raw(json, key, at);
}

void json_put_number(struct json_writer *json, const char *key, long double value)
{
    if (!isfinite(value)) {
        json_put_null(json, key);
    } else if (fabsl(value) < 0x1p63L && value == (int64_t)value) {
        json_put_int(json, key, (int64_t)value);
    } else {
        begin_value(json, key);
        fprintf(json->out, value == floorl(value) ? "%.0Lf" : "%.15Lg", value);
    }
}

void json_put_seconds(struct json_writer *json, const char *key, int64_t ns)
{
    json_put_number(json, key, roundl((long double)ns / NS_PER_US) / 1e6L);
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    json_put_raw(json, key, value ? "true" : "false");
}

void json_put_null(struct json_writer *json, const char *key)
{
    json_put_raw(json, key, "null");
}
