// What pmp and a naming process say to each other, over a stream socket.
#pragma once

#include <stdint.h>

// Followed by `count` addresses.
struct naming_request {
    uint64_t kind; // enum symbol_kind
    uint64_t count;
};

// A reply is a run of messages: a 32-bit size, a type byte, and the rest.
enum message_type {
    // The address (8 bytes), whether it has a start (1), the start (8); then for each frame its
    // line (4), function and file, as NUL-terminated strings.
    MESSAGE_RESOLUTION,
    MESSAGE_MODULE_NOTE, // a string
    MESSAGE_NOTE,        // a string
    MESSAGE_END,
};

enum { MAX_MESSAGE_SIZE = 4 << 20 };
