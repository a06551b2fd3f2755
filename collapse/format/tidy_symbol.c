#include "collapse/format/tidy_symbol.h"

#include "collapse/base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

// "@GLIBC_2.34" and "@@CXXABI_1.3", but not "@plt".
static void cut_version(char *name)
{
    char *at = strchr(name, '@');
    if (at && at > name && (at[1] == '@' || isupper((uint8_t)at[1])) && !strchr(at, ' '))
        *at = '\0';
}

static void cut_rust_hash(char *name)
{
    size_t len = strlen(name), hash_len = strlen("::h0123456789abcdef");
    char *hash = len > hash_len ? name + len - hash_len : NULL;
    if (hash && text_starts_with(hash, "::h") && strspn(hash + 3, "0123456789abcdef") == 16)
        *hash = '\0';
}

static bool only_qualifiers(const char *text)
{
    static const char *const words[] = {" const", " volatile", " &&", " &", " noexcept"};
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_starts_with(text, words[i]))
            text += strlen(words[i]);
    return !*text;
}

// "java/io/File;.read([BI)I", whose end a perf map may have cut off.
static bool cut_jvm_signature(char *name)
{
    char *open = strchr(name, '('), *method = strstr(name, ";.") ?: strstr(name, ";::");
    if (!open || !method || method > open)
        return false;
    *open = '\0';
    return true;
}

static bool cut_arguments(char *name)
{
    char *at = strrchr(name, ')');
    if (!at || !only_qualifiers(at + 1))
        return false;
    for (int depth = 1; depth && at > name; depth += (*at == ')') - (*at == '('))
        at--;
    // After a space it is a remark, as in "handle (server.js:12)".
    if (at == name || at[-1] == ' ' || *at != '(')
        return false;
    bool is_call_operator = at - name >= 8 && text_starts_with(at - 8, "operator()");
    if (!is_call_operator)
        *at = '\0';
    return !is_call_operator;
}

// Only the name of a template function has one.
static char *skip_return_type(char *name)
{
    if (!text_ends_with(name, ">") || strstr(name, "operator"))
        return name;
    char *start = name;
    int depth = 0;
    for (char *at = name; *at; at++) {
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (*at == ' ' && !depth && !text_starts_with(at, " const::"))
            start = at + 1;
    }
    return start;
}

char *tidy_symbol(char *name)
{
    char *clone = strstr(name, " [clone .");
    if (clone)
        *clone = '\0';
    cut_version(name);
    cut_rust_hash(name);
    return !cut_jvm_signature(name) && cut_arguments(name) ? skip_return_type(name) : name;
}
