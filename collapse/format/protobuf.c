#include "collapse/format/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

void protobuf_put_varint(struct text *out, uint64_t value)
{
    char bytes[10];
    size_t len = 0;
    for (; value > 0x7f; value >>= 7)
        bytes[len++] = (char)(value | 0x80);
    bytes[len++] = (char)value;
    text_append(out, bytes, len);
}

void protobuf_put_int(struct text *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_put_varint(out, field << 3 | WIRE_VARINT);
    protobuf_put_varint(out, value);
}

void protobuf_put_message(struct text *out, unsigned field, struct text *message)
{
    protobuf_put_varint(out, field << 3 | WIRE_BYTES);
    protobuf_put_varint(out, message->len);
    text_append(out, message->data, message->len);
    message->len = 0;
}

bool protobuf_next(struct cursor *in, struct protobuf_field *field)
{
    if (!cursor_remaining(in))
        return false;
    uint64_t tag = cursor_uleb(in);
    *field = (struct protobuf_field){.number = tag >> 3, .has_bytes = (tag & 7) == WIRE_BYTES};
    switch (tag & 7) {
    case WIRE_VARINT:
        field->value = cursor_uleb(in);
        break;
    case WIRE_64_BITS:
        field->value = cursor_uint(in, 8);
        break;
    case WIRE_32_BITS:
        field->value = cursor_uint(in, 4);
        break;
    case WIRE_BYTES:
        field->bytes = cursor_take(in, cursor_uleb(in));
        break;
    default:
        in->failed = true;
    }
    in->failed |= !field->number;
    return !in->failed;
}

bool protobuf_read_ints(struct bytes message, uint64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    struct cursor in = cursor_at(message, 0);
    for (struct protobuf_field field; protobuf_next(&in, &field);)
        if (field.number < count)
            values[field.number] = field.value;
    return !in.failed;
}
