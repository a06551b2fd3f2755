#include "pmp/runtime/sbcl/debug_info.h"

#include <zstd.h>

enum { MOST_FUNCTIONS = 4096, LARGEST_MAP = 4 << 20, LAST_SLOT = 7 };

struct reading {
    struct lisp_heap *heap;
    uint64_t info, size;
    struct lisp_functions *functions;
};

void lisp_functions_deinit(struct lisp_functions *functions)
{
    vec_deinit(&functions->list);
    text_deinit(&functions->names);
}

static bool add(const struct reading *reading, uint64_t name, uint64_t start, uint64_t cold_start)
{
    struct lisp_functions *functions = reading->functions;
    if (start > reading->size || cold_start > reading->size ||
        functions->list.len == MOST_FUNCTIONS || reading->heap->memory->failed)
        return false;
    CLEANUP(text_deinit) struct text printed = {0};
    lisp_append_name(reading->heap, name, &printed);
    vec_push(&functions->list, ((struct lisp_function){start, cold_start, functions->names.len}));
    text_append(&functions->names, text_str(&printed), printed.len + 1);
    return true;
}

static void skip_sized(struct cursor *in)
{
    cursor_take(in, cursor_uleb(in));
}

static void skip_arguments(struct cursor *in)
{
    enum { KEYWORD = 5, IN_PACKAGE = 6, UNINTERNED = 7 };
    for (uint64_t left = cursor_uleb(in); left && !in->failed; left--) {
        uint64_t kind = cursor_uleb(in);
        if (kind == IN_PACKAGE)
            skip_sized(in);
        if (kind == KEYWORD || kind == IN_PACKAGE || kind == UNINTERNED)
            skip_sized(in);
    }
}

enum {
    HAS_VARIABLES = 1,
    HAS_BLOCKS = 2,
    HAS_ARGUMENTS = 4,
    HAS_FORM_NUMBER = 8,
    HAS_CLOSURE_PLACE = 0x10,
    HAS_BINDINGS_PLACE = 0x20,
    KEEPS_NAME = 0x40,
};

static void skip_details(struct cursor *in, unsigned options, unsigned flags)
{
    enum { RESULTS_MASK = 0x60, RESULTS_ARE_LISTED = 0x20 };
    if (flags & HAS_VARIABLES)
        skip_sized(in);
    if (flags & HAS_BLOCKS)
        skip_sized(in);
    if (flags & HAS_FORM_NUMBER)
        cursor_uleb(in);
    if (flags & HAS_VARIABLES && flags & HAS_ARGUMENTS)
        skip_arguments(in);
    uint64_t numbers = (options & RESULTS_MASK) == RESULTS_ARE_LISTED ? cursor_uleb(in) : 0;
    numbers += !!(flags & HAS_CLOSURE_PLACE) + !!(flags & HAS_BINDINGS_PLACE);
    for (; numbers && !in->failed; numbers--)
        cursor_uleb(in);
}

// `names` is a vector of them, or the only one.
static bool read_records(const struct reading *reading, struct bytes map, uint64_t names)
{
    const struct lisp_heap *heap = reading->heap;
    struct cursor in = cursor_at(map, 0);
    uint64_t name = lisp_slot(heap, reading->info, 0), start = 0, cold_start = 0;
    while (cursor_remaining(&in)) {
        unsigned options = cursor_uint(&in, 1), flags = cursor_uint(&in, 1);
        if (!(flags & KEEPS_NAME)) {
            uint64_t index = cursor_uleb(&in);
            name = lisp_has_type(heap, names, LISP_VECTOR) ? lisp_element(heap, names, index)
                   : index                                 ? 0
                                                           : names;
        }
        skip_details(&in, options, flags);
        start += cursor_uleb(&in);
        cursor_uleb(&in);
        cold_start += cursor_uleb(&in);
        if (in.failed || !name || !add(reading, name, start, cold_start))
            return false;
    }
    return true;
}

// From 2.4.4. Signed bytes are compressed, and their size may come first.
static bool read_packed(const struct reading *reading, uint64_t vector, uint64_t names)
{
    const struct lisp_heap *heap = reading->heap;
    uint64_t length = lisp_length(heap, vector);
    if (!length || length > LARGEST_MAP)
        return false;
    CLEANUP(free_ptr) uint8_t *stored = mem_resize(NULL, length, 1);
    peek_bytes(heap->memory, lisp_content_addr(heap, vector), stored, length);
    struct cursor in = cursor_at((struct bytes){stored, length}, 0);
    if (lisp_has_type(heap, vector, LISP_BYTES))
        return read_records(reading, in.in, names);
    struct cursor ahead = in;
    if (cursor_uint(&ahead, sizeof(uint32_t)) != ZSTD_MAGICNUMBER)
        cursor_uleb(&in);
    struct bytes rest = cursor_take(&in, cursor_remaining(&in));
    uint64_t size = ZSTD_getFrameContentSize(rest.data, rest.size);
    if (!size || size > LARGEST_MAP)
        return false;
    CLEANUP(free_ptr) uint8_t *inflated = mem_resize(NULL, size, 1);
    return ZSTD_decompress(inflated, size, rest.data, rest.size) == size &&
           read_records(reading, (struct bytes){inflated, size}, names);
}

// Before that, a chain of structures. The bytes of an integer hold each one's places.
static bool read_chain(const struct reading *reading, uint64_t function)
{
    enum { NAME = 0, PLACES = 6, NEXT = 7 };
    const struct lisp_heap *heap = reading->heap;
    for (; lisp_is_instance(function); function = lisp_slot(heap, function, NEXT)) {
        uint64_t places = lisp_slot(heap, function, PLACES);
        places = lisp_is_cons(heap, places) ? lisp_cdr(heap, places) : places;
        if (lisp_has_type(heap, places, LISP_BIGNUM))
            places = peek_word(heap->memory, lisp_addr(heap, places) + LISP_WORD);
        else if (places && lisp_is_fixnum(places))
            places >>= 1;
        else
            return false;
        struct cursor in = cursor_at((struct bytes){(uint8_t *)&places, sizeof(places)}, 0);
        uint64_t start = cursor_uleb(&in), cold_start = cursor_uleb(&in);
        if (in.failed || !add(reading, lisp_slot(heap, function, NAME), start, cold_start))
            return false;
    }
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct lisp_function *)left)->start,
                   ((const struct lisp_function *)right)->start);
}

// The routines have a hash table in the place of all that: from a symbol to a list that begins
// with its start.
static bool read_routines(const struct reading *reading, uint64_t pairs)
{
    const struct lisp_heap *heap = reading->heap;
    struct lisp_functions *functions = reading->functions;
    for (uint64_t i = 1, count = lisp_element(heap, pairs, 0) >> 1; i <= count; i++) {
        uint64_t name = lisp_element(heap, pairs, 2 * i),
                 place = lisp_element(heap, pairs, 2 * i + 1);
        if (!lisp_has_type(heap, name, LISP_SYMBOL) || !lisp_is_cons(heap, place) ||
            !add(reading, name, lisp_car(heap, place) >> 1, reading->size))
            return false;
    }
    vec_sort(&functions->list, compare_starts);
    return functions->are_routines = true;
}

static bool read_info(const struct reading *reading)
{
    enum { SOURCE = 1, FIRST_MAP_SLOT = 2, TABLE_PAIRS = 4 };
    const struct lisp_heap *heap = reading->heap;
    uint64_t info = reading->info, source = lisp_slot(heap, info, SOURCE);
    lisp_append_string(heap, lisp_slot(heap, source, 0), &reading->functions->names);
    text_append(&reading->functions->names, "", 1);
    if (!lisp_is_instance(source))
        return read_routines(reading, lisp_slot(heap, info, TABLE_PAIRS));
    for (unsigned slot = FIRST_MAP_SLOT; slot < LAST_SLOT; slot++) {
        uint64_t map = lisp_slot(heap, info, slot);
        if (lisp_has_type(heap, map, LISP_BYTES) || lisp_has_type(heap, map, LISP_SIGNED_BYTES))
            return read_packed(reading, map, lisp_slot(heap, info, slot + 1));
    }
    return read_chain(reading, lisp_slot(heap, info, FIRST_MAP_SLOT));
}

bool lisp_functions_read(struct lisp_heap *heap, uint64_t addr, uint64_t size,
                         struct lisp_functions *functions)
{
    for (unsigned word = 2; word <= 3; word++) {
        uint64_t info = peek_word(heap->memory, addr + word * LISP_WORD);
        info = lisp_is_cons(heap, info) ? lisp_car(heap, info) : info;
        if (lisp_is_instance(info))
            return read_info(&(struct reading){heap, info, size, functions}) &&
                   functions->list.len && !heap->memory->failed;
    }
    return false;
}

const char *lisp_functions_name(const struct lisp_functions *functions, uint64_t offset)
{
    const struct lisp_function *found = NULL;
    bool is_cold = functions->list.len && offset >= functions->list.data[0].cold_start;
    vec_each(function, &functions->list)
        if (offset >= (is_cold ? function->cold_start : function->start))
            found = function;
    return found ? functions->names.data + found->name : NULL;
}
