// HotSpot's code cache, in which each piece of generated code is a blob.
#pragma once

#include "pmp/runtime/hotspot/structs.h"

enum { MOST_JAVA_HEAPS = 8 };

struct java_heaps {
    size_t count;
    struct java_heap {
        struct address_range memory;
        uint64_t segment_map;
        unsigned segment_shift;
    } heaps[MOST_JAVA_HEAPS];
};

bool java_heaps_read(const struct java_structs *structs, struct java_heaps *heaps);
const struct java_heap *java_heap_of(const struct java_heaps *heaps, uint64_t pc);

enum java_blob_kind {
    BLOB_INTERPRETER,
    BLOB_METHOD,
    BLOB_NATIVE_METHOD, // what calls a JNI function
    BLOB_DISPATCH,      // it has no frame, and jumps on to a method
    BLOB_ADAPTER,       // the same, but it moves the arguments and the stack pointer first
    BLOB_SAFEPOINT,     // its return address is wherever the method was interrupted
    BLOB_OTHER,
};

struct java_blob {
    uint64_t addr;
    enum java_blob_kind kind;
    char name[64];
    struct address_range code; // of a method: without its stubs
    int64_t frame_size;        // with the return address; 0 or less if it has none, or that varies
    uint64_t frame_complete;   // from this address
};

// False if no blob holds `pc`.
bool java_blob_find(const struct java_structs *structs, const struct java_heap *heap, uint64_t pc,
                    struct java_blob *blob);
// Differs once the blob has been freed, or another has taken its place.
uint64_t java_blob_stamp(const struct java_structs *structs, uint64_t addr,
                         enum java_blob_kind kind);

static inline bool java_blob_is_method(enum java_blob_kind kind)
{
    return kind == BLOB_METHOD || kind == BLOB_NATIVE_METHOD;
}
