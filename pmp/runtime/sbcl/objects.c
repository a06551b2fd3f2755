#include "pmp/runtime/sbcl/objects.h"

#include "pmp/arch/sbcl.h"

enum { TAG_MASK = 15, TAG_INSTANCE = 3, TAG_LIST = 7, TAG_OTHER = 15, HAS_MOVED = 1 };
enum { LONGEST_TEXT = 1024 };

uint64_t lisp_addr(const struct lisp_heap *heap, uint64_t value)
{
    uint64_t addr = value & ~(uint64_t)TAG_MASK;
    return peek_word(heap->memory, addr) == HAS_MOVED
               ? peek_word(heap->memory, addr + LISP_WORD) & ~(uint64_t)TAG_MASK
               : addr;
}

static uint64_t word_of(const struct lisp_heap *heap, uint64_t value, uint64_t index)
{
    return peek_word(heap->memory, lisp_addr(heap, value) + index * LISP_WORD);
}

bool lisp_is_instance(uint64_t value)
{
    return (value & TAG_MASK) == TAG_INSTANCE;
}

// NIL has no fixed address, but it is its own car.
static bool is_nil(const struct lisp_heap *heap, uint64_t value)
{
    return (value & TAG_MASK) == TAG_LIST && word_of(heap, value, 0) == value;
}

bool lisp_is_cons(const struct lisp_heap *heap, uint64_t value)
{
    return (value & TAG_MASK) == TAG_LIST && !is_nil(heap, value);
}

bool lisp_has_type(const struct lisp_heap *heap, uint64_t value, enum lisp_type type)
{
    return (value & TAG_MASK) == TAG_OTHER && (uint8_t)word_of(heap, value, 0) == type;
}

uint64_t lisp_car(const struct lisp_heap *heap, uint64_t cons)
{
    return word_of(heap, cons, 0);
}

uint64_t lisp_cdr(const struct lisp_heap *heap, uint64_t cons)
{
    return word_of(heap, cons, 1);
}

uint64_t lisp_slot(const struct lisp_heap *heap, uint64_t instance, unsigned index)
{
    enum { LENGTH_SHIFT = 10, LENGTH_MASK = 0x3fff };
    uint64_t header = lisp_is_instance(instance) ? word_of(heap, instance, 0) : 0;
    // Its layout is in the header's upper half, or else comes before its slots.
    index += !(header >> 32);
    return index < (header >> LENGTH_SHIFT & LENGTH_MASK) ? word_of(heap, instance, 1 + index) : 0;
}

uint64_t lisp_length(const struct lisp_heap *heap, uint64_t vector)
{
    return word_of(heap, vector, 1) >> 1;
}

uint64_t lisp_content_addr(const struct lisp_heap *heap, uint64_t vector)
{
    return lisp_addr(heap, vector) + 2 * LISP_WORD;
}

uint64_t lisp_element(const struct lisp_heap *heap, uint64_t vector, uint64_t index)
{
    return lisp_has_type(heap, vector, LISP_VECTOR) && index < lisp_length(heap, vector)
               ? word_of(heap, vector, 2 + index)
               : 0;
}

bool lisp_append_string(const struct lisp_heap *heap, uint64_t string, struct text *out)
{
    enum { LAST_CHARACTER = 0x10ffff, REPLACEMENT = 0xfffd };
    size_t width = lisp_has_type(heap, string, LISP_BASE_STRING)   ? 1
                   : lisp_has_type(heap, string, LISP_WIDE_STRING) ? 4
                                                                   : 0;
    if (!width)
        return false;
    uint64_t length = lisp_length(heap, string), addr = lisp_content_addr(heap, string);
    for (uint64_t i = 0; i < length && out->len < LONGEST_TEXT; i++) {
        uint32_t code = peek_uint(heap->memory, addr + i * width, width);
        text_append_utf8(out, code && code <= LAST_CHARACTER ? code : REPLACEMENT);
    }
    return true;
}

static void append_package(const struct lisp_heap *heap, unsigned id, struct text *out)
{
    uint64_t package = lisp_element(heap, peek_word(heap->memory, heap->packages_addr), id);
    CLEANUP(text_deinit) struct text own = {0};
    lisp_append_string(heap, lisp_slot(heap, package, 0), &own);
    const char *name = text_str(&own);
    if (!id)
        text_printf(out, "#:");
    else if (strcmp(name, "KEYWORD") == 0)
        text_printf(out, ":");
    else if (*name && strcmp(name, "COMMON-LISP") != 0 && strcmp(name, "COMMON-LISP-USER") != 0)
        text_printf(out, "%s::", name);
}

static void append_symbol(struct lisp_heap *heap, uint64_t symbol, struct text *out)
{
    enum { NAME_WORD = 5, NAME_BITS = 48 };
    uint64_t name = word_of(heap, symbol, NAME_WORD);
    heap->has_ids_by_names |= name >> NAME_BITS != 0;
    append_package(heap,
                   heap->has_ids_by_names
                       ? name >> NAME_BITS
                       : (uint16_t)(word_of(heap, symbol, 0) >> sbcl_package_shift),
                   out);
    heap->memory->failed |= !lisp_append_string(heap, name & ((UINT64_C(1) << NAME_BITS) - 1), out);
}

static void append_atom(struct lisp_heap *heap, uint64_t value, struct text *out)
{
    if (lisp_is_fixnum(value)) {
        text_printf(out, "%lld", (long long)((int64_t)value >> 1));
    } else if (is_nil(heap, value)) {
        text_printf(out, "NIL");
    } else if (lisp_has_type(heap, value, LISP_SYMBOL)) {
        append_symbol(heap, value, out);
    } else if (lisp_has_type(heap, value, LISP_BASE_STRING) ||
               lisp_has_type(heap, value, LISP_WIDE_STRING)) {
        text_printf(out, "\"");
        lisp_append_string(heap, value, out);
        text_printf(out, "\"");
    } else {
        text_printf(out, "#");
    }
}

// Each turn adds text, so a circular list ends too.
void lisp_append_name(struct lisp_heap *heap, uint64_t name, struct text *out)
{
    enum { DEEPEST = 8 };
    uint64_t rests[DEEPEST];
    size_t depth = 0;
    while (out->len < LONGEST_TEXT) {
        for (; depth < DEEPEST && lisp_is_cons(heap, name); name = lisp_car(heap, name)) {
            text_printf(out, "(");
            rests[depth++] = lisp_cdr(heap, name);
        }
        append_atom(heap, name, out);
        for (; depth && !lisp_is_cons(heap, rests[depth - 1]); depth--) {
            if (!is_nil(heap, rests[depth - 1])) {
                text_printf(out, " . ");
                append_atom(heap, rests[depth - 1], out);
            }
            text_printf(out, ")");
        }
        if (!depth)
            return;
        text_printf(out, " ");
        name = lisp_car(heap, rests[depth - 1]);
        rests[depth - 1] = lisp_cdr(heap, rests[depth - 1]);
    }
}
