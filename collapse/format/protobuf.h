// As much of Protocol Buffers as pprof needs: varints and length-prefixed fields.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/text.h"

// Messages are built in a text, which may hold any bytes.
void protobuf_put_varint(struct text *out, uint64_t value);
// Zero is the default, so it is left out.
void protobuf_put_int(struct text *out, unsigned field, uint64_t value);
// Moves `message` into `out`, and leaves it empty.
void protobuf_put_message(struct text *out, unsigned field, struct text *message);

struct protobuf_field {
    uint64_t number;
    uint64_t value;     // of an integer field
    struct bytes bytes; // of a length-prefixed field; otherwise none
    bool has_bytes;
};

// Reads the next field. At the end it returns false; on damage it also sets `in->failed`.
bool protobuf_next(struct cursor *in, struct protobuf_field *field);
// Sets `values[n]` to field n of a message, for each n below `count`; 0 where it is absent.
// Returns false on damage.
bool protobuf_read_ints(struct bytes message, uint64_t *values, size_t count);
