// Lists of shell patterns, each ended by NULL.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

// Whether any of them matches all of `text`. `patterns` may be NULL, for none. No pattern
// may start with a bracket or a backslash.
bool patterns_match(const char *const *patterns, const char *text);
