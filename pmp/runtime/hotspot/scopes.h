// Which calls are inlined at an address of a compiled method. The compiler records that only where
// the method calls, or can be stopped for a collection.
#pragma once

#include "pmp/runtime/hotspot/blobs.h"

enum { MOST_JAVA_SCOPES = 256 };

struct java_scopes {
    bool is_exact; // or else they are those of the next record
    size_t count;  // 0 if no record follows
    struct java_scope {
        uint64_t method;
        int64_t index; // of its bytecode
    } scopes[MOST_JAVA_SCOPES]; // innermost first
};

// False if they make no sense.
bool java_scopes_find(const struct java_structs *structs, const struct java_blob *blob, uint64_t pc,
                      struct java_scopes *found);
