// The names and lines of Java methods.
#pragma once

#include "pmp/runtime/hotspot/structs.h"

enum { JAVA_NO_INDEX = -1 };

struct java_method {
    uint64_t constant_part;
    struct address_range bytecode; // empty for a native method
};

struct java_method java_method_read(const struct java_structs *structs, uint64_t addr);

// Appends "app.Main.work" and "app/Main.java" to `names`, each with a NUL; the second may be empty.
// False if it is no method.
bool java_method_name(const struct java_structs *structs, struct java_method method,
                      struct text *names);
// The line of the bytecode at `index`, or 0.
uint32_t java_method_line(const struct java_structs *structs, struct java_method method,
                          int64_t index);
