#include "pmp/runtime/python/objects.h"

enum { WORD = sizeof(uint64_t), LONGEST_STRING = 1024, MOST_ITEMS = 1 << 17 };

// A type is known by its name, since a program that embeds Python may have its own copy.
bool python_is(struct python_heap *heap, uint64_t object, enum python_type type)
{
    static const char *const names[PYTHON_TYPES] = {"code", "str", "bytes", "int", "dict"};
    uint64_t found = python_word(heap, object, OBJECT_TYPE);
    char name[8];
    if (found && !heap->types[type] &&
        strcmp(peek_string(heap->memory, python_word(heap, found, TYPE_NAME), name, sizeof(name)),
               names[type]) == 0)
        heap->types[type] = found;
    return found && found == heap->types[type];
}

bool python_is_a(const struct python_heap *heap, uint64_t object, const char *name)
{
    enum { MOST_BASES = 8 };
    char found[32];
    size_t size = strlen(name) + 1;
    uint64_t type = object ? python_word(heap, object, OBJECT_TYPE) : 0;
    for (int i = 0; type && i < MOST_BASES; i++, type = python_word(heap, type, TYPE_BASE))
        if (peek_bytes(heap->memory, python_word(heap, type, TYPE_NAME), found, size) &&
            memcmp(found, name, size) == 0)
            return true;
    return false;
}

bool python_append_string(struct python_heap *heap, uint64_t string, struct text *text)
{
    const int64_t *at = heap->layout.at;
    uint32_t state = python_int32(heap, string, STRING_STATE);
    uint64_t len = python_word(heap, string, STRING_LENGTH);
    size_t width = state >> at[STATE_KIND_BIT] & 7;
    bool is_ascii = state >> at[STATE_ASCII_BIT] & 1;
    if (!python_is(heap, string, PYTHON_STR) || !(state >> at[STATE_COMPACT_BIT] & 1) ||
        (width != 1 && width != 2 && width != 4))
        return false;
    uint8_t data[4 * LONGEST_STRING];
    len = len < LONGEST_STRING ? len : LONGEST_STRING;
    if (!peek_bytes(heap->memory, string + at[is_ascii ? STRING_ASCII_DATA : STRING_WIDE_DATA],
                    data, len * width))
        return false;
    text_append(text, (const char *)data, is_ascii ? len : 0);
    for (struct cursor in = {.in = {data, len * width}}; !is_ascii && cursor_remaining(&in);) {
        uint32_t code = cursor_uint(&in, width);
        text_append_utf8(text, code <= 0x10ffff ? code : 0xfffd);
    }
    return true;
}

uint64_t python_unsigned(struct python_heap *heap, uint64_t object)
{
    enum { DIGIT_BITS = 30, MOST_DIGITS = 2 };
    const int64_t *at = heap->layout.at;
    uint64_t len = python_word(heap, object, OBJECT_LENGTH) >> at[INT_LENGTH_SHIFT], value = 0;
    if (!python_is(heap, object, PYTHON_INT) || len > MOST_DIGITS)
        return 0;
    while (len-- > 0)
        value = value << DIGIT_BITS | peek_uint(heap->memory, object + at[INT_DIGITS] + 4 * len, 4);
    return value;
}

// Entries follow the hash index. Each ends with a key and a value; a hash may come first. Where
// objects share their keys, the values lie apart.
static struct python_items items_of(struct python_heap *heap, uint64_t keys, uint64_t values)
{
    const int64_t *at = heap->layout.at;
    uint64_t index_size, count = python_word(heap, keys, KEYS_COUNT);
    bool has_hashes = true;
    if (at[KEYS_SLOTS]) {
        uint64_t slots = python_word(heap, keys, KEYS_SLOTS);
        index_size = slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
    } else {
        index_size = UINT64_C(1) << python_byte(heap, keys, KEYS_INDEX_BITS) % 64;
        has_hashes = !python_byte(heap, keys, KEYS_KIND);
    }
    return (struct python_items){.entry = keys + at[KEYS_INDEX] + index_size + has_hashes * WORD,
                                 .entry_size = (2 + has_hashes) * WORD,
                                 .values = values ? values + at[VALUES_ITEMS] : 0,
                                 .left = count <= MOST_ITEMS ? count : 0};
}

struct python_items python_dict_items(struct python_heap *heap, uint64_t dict)
{
    if (!python_is(heap, dict, PYTHON_DICT))
        return (struct python_items){0};
    return items_of(heap, python_word(heap, dict, DICT_KEYS), python_word(heap, dict, DICT_VALUES));
}

// From 3.11 an object has a dictionary only once something has asked for it.
struct python_items python_attributes(struct python_heap *heap, uint64_t object)
{
    const int64_t *at = heap->layout.at;
    uint64_t type = python_word(heap, object, OBJECT_TYPE);
    uint64_t flags = at[TYPE_FLAGS] ? python_word(heap, type, TYPE_FLAGS) : 0;
    if (!(flags & at[FLAG_MANAGED_DICT]))
        return python_dict_items(
            heap, peek_word(heap->memory, object + python_word(heap, type, TYPE_DICT_OFFSET)));
    uint64_t dict = python_word(heap, object, MANAGED_DICT);
    if (dict && !(dict & 1))
        return python_dict_items(heap, dict);
    uint64_t values = dict                 ? dict + 1
                      : at[MANAGED_VALUES] ? python_word(heap, object, MANAGED_VALUES)
                      : flags & at[FLAG_INLINE_VALUES]
                          ? object + python_word(heap, type, TYPE_BASIC_SIZE)
                          : 0;
    return values ? items_of(heap, python_word(heap, type, TYPE_KEYS), values)
                  : (struct python_items){0};
}

bool python_next_item(struct python_heap *heap, struct python_items *items)
{
    for (items->value = 0; !items->value && items->left && !heap->memory->failed; items->left--) {
        items->key = peek_word(heap->memory, items->entry);
        items->value = peek_word(heap->memory, items->values ?: items->entry + WORD);
        items->entry += items->entry_size;
        items->values += items->values ? WORD : 0;
    }
    return items->value;
}

uint64_t python_find_item(struct python_heap *heap, struct python_items items, const char *key)
{
    CLEANUP(text_deinit) struct text found = {0};
    while (python_next_item(heap, &items)) {
        text_clear(&found);
        if (python_word(heap, items.key, STRING_LENGTH) == strlen(key) &&
            python_append_string(heap, items.key, &found) && strcmp(text_str(&found), key) == 0)
            return items.value;
    }
    return 0;
}
