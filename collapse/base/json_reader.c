#include "collapse/base/json_reader.h"

#include "collapse/base/utf16.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

// Skipping a shorter container costs less than remembering its end.
enum { LONG_CONTAINER = 512 };
enum { UNICODE_ESCAPE_LEN = 6, REPLACEMENT_CHARACTER = 0xfffd };

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_space(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

// The scan_ functions move `*at` past what they name, or to the fault and return false.

static bool scan_digits(const char **at)
{
    const char *start = *at;
    while (is_digit(**at))
        ++*at;
    return *at > start;
}

static bool scan_char(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static bool scan_number(const char **at)
{
    scan_char(at, '-');
    if (!scan_digits(at) || (scan_char(at, '.') && !scan_digits(at)))
        return false;
    if (!scan_char(at, 'e') && !scan_char(at, 'E'))
        return true;
    *at += **at == '+' || **at == '-';
    return scan_digits(at);
}

static bool scan_escape(const char **at)
{
    if (!scan_char(at, 'u'))
        return **at && strchr(escape_letters, **at) && scan_char(at, **at);
    for (int i = 0; i < 4; i++, ++*at)
        if (!isxdigit((uint8_t)(**at)))
            return false;
    return true;
}

static bool scan_string(const char **at)
{
    if (!scan_char(at, '"'))
        return false;
    for (;;) {
        while (**at != '"' && **at != '\\' && (uint8_t)(**at) >= ' ')
            ++*at;
        if (!scan_char(at, '\\'))
            return scan_char(at, '"');
        if (!scan_escape(at))
            return false;
    }
}

static bool scan_word(const char **at, const char *word)
{
    while (*word && scan_char(at, *word))
        word++;
    return !*word;
}

static bool scan_scalar(const char **at)
{
    switch (**at) {
    case '"':
        return scan_string(at);
    case 't':
        return scan_word(at, "true");
    case 'f':
        return scan_word(at, "false");
    case 'n':
        return scan_word(at, "null");
    default:
        return scan_number(at);
    }
}

static bool scan_key(const char **at)
{
    if (!scan_string(at))
        return false;
    *at = skip_space(*at);
    return scan_char(at, ':');
}

struct checker {
    struct json_document *document;
    const char *at;
    bool too_deep;
};

static bool check_value(struct checker *checker, int depth)
{
    const char **at = &checker->at, *start = *at = skip_space(*at);
    if (*start != '[' && *start != '{')
        return scan_scalar(at);
    checker->too_deep = depth == JSON_MAX_DEPTH;
    if (checker->too_deep)
        return false;
    char closer = *start == '[' ? ']' : '}';
    *at = skip_space(start + 1);
    for (bool more = **at != closer; more; more = scan_char(at, ',')) {
        *at = skip_space(*at);
        if ((closer == '}' && !scan_key(at)) || !check_value(checker, depth + 1))
            return false;
        *at = skip_space(*at);
    }
    if (!scan_char(at, closer))
        return false;
    const char *text = checker->document->text;
    if (*at - start >= LONG_CONTAINER)
        int_map_set(&checker->document->ends, start - text, *at - text);
    return true;
}

struct error *json_document_init(struct json_document *document, struct bytes text)
{
    *document = (struct json_document){.text = (const char *)text.data};
    struct checker checker = {document, document->text, false};
    bool is_value = check_value(&checker, 0);
    struct json stop = {document, is_value ? skip_space(checker.at) : checker.at};
    bool at_end = skip_space(stop.at) == document->text + text.size;
    if (is_value)
        return at_end ? NULL : json_error(stop, "more text follows the JSON");
    if (checker.too_deep)
        return json_error(stop, "the JSON nests deeper than the limit of %d", JSON_MAX_DEPTH);
    return json_error(stop, at_end ? "the JSON is cut short" : "this is not valid JSON");
}

void json_document_deinit(struct json_document *document)
{
    int_map_deinit(&document->ends);
}

struct json json_root(const struct json_document *document)
{
    return (struct json){document, skip_space(document->text)};
}

static const char *value_end(struct json value)
{
    const char *at = value.at, *text = value.document->text;
    if (*at != '[' && *at != '{') {
        scan_scalar(&at);
        return at;
    }
    uint64_t end = int_map_get(&value.document->ends, at - text);
    if (end)
        return text + end;
    int depth = 0;
    do {
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (!scan_string(&at))
            at++;
    } while (depth);
    return at;
}

// What comes after the value and `separator`.
static struct json following(struct json value, char separator)
{
    const char *at = value.at ? skip_space(value_end(value)) : "";
    return (struct json){value.document, *at == separator ? skip_space(at + 1) : NULL};
}

static bool starts_with(struct json value, char first)
{
    return value.at && *value.at == first;
}

struct json json_get(struct json object, const char *key)
{
    struct json name = {object.document,
                        starts_with(object, '{') ? skip_space(object.at + 1) : NULL};
    for (; json_is_string(name); name = json_next(following(name, ':')))
        if (json_equals(name, key))
            return following(name, ':');
    return (struct json){object.document, NULL};
}

struct json json_first(struct json array)
{
    const char *at = json_is_array(array) ? skip_space(array.at + 1) : "]";
    return (struct json){array.document, *at == ']' ? NULL : at};
}

struct json json_next(struct json element)
{
    return following(element, ',');
}

size_t json_length(struct json array)
{
    size_t length = 0;
    json_each(element, array)
        length++;
    return length;
}

bool json_is_array(struct json value)
{
    return starts_with(value, '[');
}

bool json_is_string(struct json value)
{
    return starts_with(value, '"');
}

bool json_is_number(struct json value)
{
    return value.at && (*value.at == '-' || is_digit(*value.at));
}

bool json_is_true(struct json value)
{
    return starts_with(value, 't');
}

bool json_equals(struct json value, const char *text)
{
    return json_is_string(value) && text_starts_with(value.at + 1, text) &&
           value.at[1 + strlen(text)] == '"';
}

// Nearly every number is short and whole, and strtold takes ten times as long over it.
static bool read_short_int(const char *at, int64_t *number)
{
    bool negative = scan_char(&at, '-');
    int64_t value = 0;
    for (int digits = 0; digits < 18 && is_digit(*at); digits++)
        value = value * 10 + (*at++ - '0');
    *number = negative ? -value : value;
    return !is_digit(*at) && *at != '.' && *at != 'e' && *at != 'E';
}

long double json_number(struct json value, long double fallback)
{
    int64_t whole;
    if (!json_is_number(value))
        return fallback;
    return read_short_int(value.at, &whole) ? whole : strtold(value.at, NULL);
}

int64_t json_int(struct json value, int64_t fallback)
{
    int64_t whole;
    if (json_is_number(value) && read_short_int(value.at, &whole))
        return whole;
    long double number = json_number(value, NAN);
    return fabsl(number) < 0x1p63L && number == floorl(number) ? (int64_t)number : fallback;
}

static uint32_t unicode_escape_value(const char *escape)
{
    const char digits[] = {escape[2], escape[3], escape[4], escape[5], '\0'};
    return strtoul(digits, NULL, 16);
}

// Moves `*at` past an escape, or a pair of them, and returns the character. The document was
// checked, so every escape is whole.
static uint32_t read_escape(const char **at)
{
    const char *escape = *at;
    if (escape[1] != 'u') {
        *at += 2;
        return escaped_bytes[strchr(escape_letters, escape[1]) - escape_letters];
    }
    uint32_t code = unicode_escape_value(escape);
    *at += UNICODE_ESCAPE_LEN;
    uint32_t next = text_starts_with(*at, "\\u") ? unicode_escape_value(*at) : 0;
    if (is_high_surrogate(code) && is_low_surrogate(next)) {
        *at += UNICODE_ESCAPE_LEN;
        return surrogates_join(code, next);
    }
    return is_high_surrogate(code) || is_low_surrogate(code) ? REPLACEMENT_CHARACTER : code;
}

void json_string(struct json value, struct text *text)
{
    text_clear(text);
    if (!json_is_string(value))
        return;
    for (const char *at = value.at + 1;;) {
        size_t plain = strcspn(at, "\"\\");
        text_append(text, at, plain);
        at += plain;
        if (*at == '"')
            return;
        text_append_utf8(text, read_escape(&at));
    }
}

struct error *json_error(struct json value, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *message = mem_vprintf(fmt, args);
    va_end(args);
    if (!value.at)
        return error_new("%s", message);
    const char *text = value.document->text;
    size_t line = 1;
    for (const char *at = text; (at = memchr(at, '\n', value.at - at)); at++)
        line++;
    return error_new("line %zu, offset %td: %s", line, value.at - text, message);
}
