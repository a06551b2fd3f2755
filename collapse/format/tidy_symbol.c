#include "collapse/format/tidy_symbol.h"

#include "collapse/base/text.h"
#include "collapse/format/demangle.h"
#include "collapse/format/shape.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// "@GLIBC_2.34" and "@@CXXABI_1.3", but not "@plt".
static void cut_version(char *name)
{
    char *at = strchr(name, '@');
    if (at && at > name && (at[1] == '@' || isupper((uint8_t)at[1])) && !strchr(at, ' '))
        *at = '\0';
}

static bool cut_rust_hash(char *name)
{
    size_t len = strlen(name), hash_len = strlen("::h0123456789abcdef");
    char *hash = len > hash_len ? name + len - hash_len : NULL;
    if (!hash || !text_starts_with(hash, "::h") || strspn(hash + 3, "0123456789abcdef") != 16)
        return false;
    *hash = '\0';
    return true;
}

// What "$LT$" or "$u20$" stands for, or 0.
static char rust_escape(const char *at)
{
    static const char *const escapes[] = {"<$LT$", ">$GT$", "&$RF$", "*$BP$",
                                          "($LP$", ")$RP$", "@$SP$", ",$C$"};
    for (size_t i = 0; i < ARRAY_LEN(escapes); i++)
        if (text_starts_with(at, escapes[i] + 1))
            return escapes[i][0];
    unsigned long code = shape_skip(at, "$u%x$") ? strtoul(at + 2, NULL, 16) : 0;
    return code < 0x80 ? (char)code : 0;
}

// A C++ demangler leaves these in a Rust name: "_$LT$a..B$u20$as$u20$C$GT$" is "<a::B as C>".
static void undo_rust_escapes(char *name)
{
    char *kept = name;
    for (const char *at = name; *at; at++) {
        char meant = *at == '$' ? rust_escape(at) : 0;
        if (meant) {
            *kept++ = meant;
            at = strchr(at + 1, '$');
        } else if (text_starts_with(at, "..")) {
            kept = mempcpy(kept, "::", 2);
            at++;
        } else if (!text_starts_with(at, "_$") || (kept > name && kept[-1] != ':')) {
            *kept++ = *at;
        }
    }
    *kept = '\0';
}

static bool is_operator(const char *name, const char *at)
{
    return text_starts_with(at, "operator") && !isalnum((uint8_t)at[8]) && at[8] != '_' &&
           (at == name || (!isalnum((uint8_t)at[-1]) && at[-1] != '_'));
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
    bool is_call_operator = at - name >= 8 && is_operator(name, at - 8) && at[1] == ')';
    if (!is_call_operator)
        *at = '\0';
    return !is_call_operator;
}

// Only the name of a template function has one.
static char *skip_return_type(char *name)
{
    if (!text_ends_with(name, ">"))
        return name;
    char *start = name;
    int round = 0, angled = 0;
    for (char *at = name; *at; at++) {
        if (*at == 'o' && is_operator(name, at)) {
            // Its own spaces and signs, as in "operator new" and "operator<< <char>", follow.
            if (!round && !angled)
                break;
            at += strlen("operator");
            at += strspn(at, "<-") - 1;
            continue;
        }
        round += (strchr("({[", *at) != NULL) - (strchr(")}]", *at) != NULL);
        angled += round ? 0 : (*at == '<') - (*at == '>');
        if (*at == ' ' && !round && !angled && !text_starts_with(at, " const::"))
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
    cut_abi_tags(name);
    if (cut_rust_hash(name) || strstr(name, "$LT$")) {
        undo_rust_escapes(name);
        return name;
    }
    return !cut_jvm_signature(name) && cut_arguments(name) ? skip_return_type(name) : name;
}
