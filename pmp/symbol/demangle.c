#include "pmp/symbol/demangle.h"

#include "collapse/base/text.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

static bool cut_suffix(char *name, const char *suffix)
{
    size_t len = strlen(name), suffix_len = strlen(suffix);
    bool found = len > suffix_len && text_ends_with(name, suffix);
    if (found)
        name[len - suffix_len] = '\0';
    return found;
}

// Cuts one suffix. Other dots stay, since Go and Zig have them in ordinary names.
static bool cut_clone_suffix(char *name)
{
    static const char *const numbered[] = {".cold",     ".isra",  ".part",   ".constprop",
                                           ".lto_priv", ".clone", ".__uniq", ".specialized",
                                           ".__part",   ".llvm"};
    if (cut_suffix(name, ".cold") || cut_suffix(name, ".localalias"))
        return true;
    char *dot = strrchr(name, '.');
    if (!dot || !dot[1] || dot[1 + strspn(dot + 1, "0123456789ABCDEF")])
        return false;
    *dot = '\0';
    for (size_t i = 0; i < ARRAY_LEN(numbered); i++)
        if (cut_suffix(name, numbered[i]))
            return true;
    *dot = '.';
    return false;
}

bool is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

// [abi:cxx11] and its like tell linkers apart what people do not.
static void cut_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']')); name = tag)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

char *demangle(const char *symbol)
{
    // glibc's own calls go through aliases with this prefix.
    if (text_starts_with(symbol, "__GI_") && symbol[5])
        symbol += 5;
    char *name = mem_copy(symbol, *symbol ? 1 + strcspn(symbol + 1, "@") : 0);
    while (cut_clone_suffix(name)) {
    }
    if (!is_mangled(name))
        return name;
    // Rust comes first, because its older names are valid C++ names too.
    char *plain = rust_demangle(name, 0) ?: cplus_demangle_v3(name, 0);
    if (!plain)
        return name;
    free(name);
    cut_abi_tags(plain);
    return plain;
}
