// Which calls are inlined at an address of a compiled method.
//
// Unless the JVM was started with -XX:+DebugNonSafepoints, the compiler records that only where the
// method calls, or can be stopped for a collection. Other code gets the calls that lead to the
// loop around it, if that has a record of its own.
#pragma once

#include "pmp/runtime/hotspot/blobs.h"
#include "pmp/runtime/hotspot/methods.h"

enum { MOST_JAVA_SCOPES = 256 };

struct java_scopes {
    bool is_exact; // the address is a return address that has a record
    bool is_dense; // the record is one that is only made for profilers
    size_t count;  // 0 if nothing is known
    struct java_scope {
        uint64_t method;
        int64_t index;          // of its bytecode; JAVA_NO_INDEX if unknown
    } scopes[MOST_JAVA_SCOPES]; // innermost first
};

// False if they make no sense.
bool java_scopes_find(const struct java_structs *structs, const struct java_blob *blob, uint64_t pc,
                      bool is_return, struct java_scopes *found);
