#include "collapse/base/text.h"

#include "collapse/base/vec.h"

#include <string.h>

void text_append(struct text *text, const char *bytes, size_t len)
{
    vec_reserve(text, text->len + len + 1);
    if (len)
        memcpy(text->data + text->len, bytes, len);
    text->len += len;
    text->data[text->len] = '\0';
}

void text_printf(struct text *text, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *piece = mem_vprintf(fmt, args);
    va_end(args);
    text_append(text, piece, strlen(piece));
}

void text_append_utf8(struct text *text, uint32_t code)
{
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        bytes[i] = (char)(0x80 | (code & 0x3f));
    bytes[0] = (char)(size == 1 ? code : 0xff00 >> size | code);
    text_append(text, bytes, size);
}

// The length of the UTF-8 sequence at `bytes`, or 0 if it is not valid.
static size_t decode(const char *bytes, size_t len, uint32_t *code)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = bytes[0];
    if (first < 0x80) {
        *code = first;
        return 1;
    }
    size_t size = first >= 0xf8 ? 0 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 0;
    if (!size || size > len)
        return 0;
    *code = first & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    bool not_in_xml = *code == 0xfffe || *code == 0xffff;
    return *code < lowest[size] || *code > 0x10ffff || surrogate || not_in_xml ? 0 : size;
}

// C0 and C1 codes, line and paragraph separators, and the codes that reorder a line.
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t clean_prefix(const char *bytes, size_t len)
{
    size_t at = 0;
    while (at < len) {
        uint32_t code;
        size_t size = decode(bytes + at, len - at, &code);
        if (!size || is_control(code))
            break;
        at += size;
    }
    return at;
}

bool text_is_clean(const char *bytes, size_t len)
{
    return clean_prefix(bytes, len) == len;
}

void text_append_clean(struct text *text, const char *bytes, size_t len)
{
    for (;;) {
        size_t good = clean_prefix(bytes, len);
        text_append(text, bytes, good);
        if (good == len)
            return;
        uint32_t code;
        size_t control = decode(bytes + good, len - good, &code);
        const char *replacement = control ? " " : "\xef\xbf\xbd";
        text_append(text, replacement, strlen(replacement));
        size_t used = good + (control ? control : 1);
        bytes += used;
        len -= used;
    }
}

void text_clear(struct text *text)
{
    text->len = 0;
    text_append(text, "", 0);
}

void text_deinit(struct text *text)
{
    vec_deinit(text);
}

static bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

size_t text_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += !is_continuation(*text);
    return count;
}

const char *text_skip_characters(const char *text, size_t count)
{
    for (; count > 0 && *text; count--)
        while (is_continuation(*++text))
            continue;
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t len = strlen(path), suffix_len = strlen(suffix);
    return len >= suffix_len && strcasecmp(path + len - suffix_len, suffix) == 0;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *plural(unsigned long long count)
{
    return count == 1 ? "" : "s";
}
