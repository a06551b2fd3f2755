#include "collapse/format/demangle.h"

#include "collapse/base/text.h"

#include <demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static bool cut_suffix(char *name, size_t *len, const char *suffix)
{
    size_t suffix_len = strlen(suffix);
    bool found = *len > suffix_len && memcmp(name + *len - suffix_len, suffix, suffix_len) == 0;
    if (found) {
        *len -= suffix_len;
        name[*len] = '\0';
    }
    return found;
}

// Cuts one suffix. Other dots stay, since Go and Zig have them in ordinary names.
static bool cut_clone_suffix(char *name, size_t *len)
{
    static const char *const numbered[] = {".cold",     ".isra",  ".part",   ".constprop",
                                           ".lto_priv", ".clone", ".__uniq", ".specialized",
                                           ".__part",   ".llvm"};
    if (cut_suffix(name, len, ".cold") || cut_suffix(name, len, ".localalias"))
        return true;
    size_t before_number = *len;
    while (before_number && strchr("0123456789ABCDEF", name[before_number - 1]))
        before_number--;
    if (!before_number || before_number == *len || name[--before_number] != '.')
        return false;
    for (size_t i = 0; i < ARRAY_LEN(numbered); i++) {
        if (cut_suffix(name, &before_number, numbered[i])) {
            *len = before_number;
            return true;
        }
    }
    return false;
}

bool is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

void cut_abi_tags(char *name)
{
    char *kept = strstr(name, "[abi:");
    if (!kept)
        return;
    const char *last_end = strrchr(kept, ']');
    for (const char *at = kept; *at; at++) {
        if (*at == '[' && last_end && at < last_end && text_starts_with(at, "[abi:"))
            at = strchr(at, ']');
        else
            *kept++ = *at;
    }
    *kept = '\0';
}

// A name can refer to its own parts, so that a short one stands for gigabytes.
enum { MAX_DEMANGLED = 1 << 20 };

struct sink {
    struct text text;
    jmp_buf overflow;
};

static void collect(const char *piece, size_t len, void *context)
{
    struct sink *sink = context;
    if (sink->text.len + len > MAX_DEMANGLED)
        longjmp(sink->overflow, 1);
    text_append(&sink->text, piece, len);
}

static bool demangle_into(const char *name, struct sink *sink)
{
    if (setjmp(sink->overflow))
        return false;
    // Rust comes first, because its older names are valid C++ names too.
    if (rust_demangle_callback(name, 0, collect, sink))
        return sink->text.len;
    text_clear(&sink->text);
    return cplus_demangle_v3_callback(name, 0, collect, sink) && sink->text.len;
}

char *demangle(const char *symbol)
{
    // glibc's own calls go through aliases with this prefix.
    if (text_starts_with(symbol, "__GI_") && symbol[5])
        symbol += 5;
    char *name = mem_copy(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
    size_t len = strlen(name);
    while (cut_clone_suffix(name, &len)) {
    }
    if (!is_mangled(name))
        return name;
    struct sink sink = {0};
    if (!demangle_into(name, &sink)) {
        text_deinit(&sink.text);
        return name;
    }
    free(name);
    cut_abi_tags(sink.text.data);
    return sink.text.data;
}
