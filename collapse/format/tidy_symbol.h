// Brings a symbol that another tool printed to the form that pmp's own recordings use.
#pragma once

// Takes off the argument list, return type, symbol version, clone suffix, ABI tags and Rust's hash
// and escapes, in place. Returns what is left, which lies within `name`.
char *tidy_symbol(char *name);
