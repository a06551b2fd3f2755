// What pmp and a naming process say to each other, over a stream socket.
#pragma once

#include <stdint.h>

// Followed by `count` addresses.
struct naming_request {
    uint64_t kind; // enum symbol_kind
    uint64_t count;
};

// A reply is a run of records: a 32-bit size, a type byte, and the rest.
enum record_type {
    // The address (8 bytes), whether it has a start (1), the start (8); then for each frame its
    // line
    // (4), function and file, as NUL-terminated strings.
    RECORD_ANSWER,
    RECORD_MODULE_NOTE, // a string
    RECORD_NOTE,        // a string
    RECORD_END,
};

enum { MAX_RECORD_SIZE = 4 << 20 };
