// Turns a linker's name into the one that people know.
#pragma once

#include <stdbool.h>

// Demangled, and without arguments, symbol version, Rust hash, or the suffix that a compiler gives
// a specialised or split copy of a function (.cold, .isra.0, .llvm.123). The caller frees it.
char *demangle(const char *symbol);

bool is_mangled(const char *symbol);
// Removes [abi:cxx11] and its like, which tell linkers apart what people do not.
void cut_abi_tags(char *name);
