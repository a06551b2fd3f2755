#include "pmp/runtime/v8/functions.h"

enum { WORD = 8 };

void v8_functions_clear(struct v8_functions *functions)
{
    int_map_deinit(&functions->by_stamp);
    text_deinit(&functions->names);
    int_map_deinit(&functions->lines_by_source);
    vec_each(lines, &functions->lines)
        vec_deinit(&lines->counts);
    vec_deinit(&functions->lines);
}

enum { BLOCK_LENGTH = 4096 };

// In the characters from `from` up to `to`, which lie in one block.
static uint32_t count_line_ends(const struct v8_heap *heap, struct v8_text source, uint32_t from,
                                uint32_t to)
{
    uint16_t wide[BLOCK_LENGTH];
    const uint8_t *narrow = (const uint8_t *)wide;
    heap->memory->failed |=
        !target_read_all(heap->memory->target, source.addr + (uint64_t)from * source.width, wide,
                         (size_t)(to - from) * source.width);
    uint32_t count = 0;
    for (uint32_t i = 0; i < to - from && !heap->memory->failed; i++)
        count += (source.width == 1 ? narrow[i] : wide[i]) == '\n';
    return count;
}

// V8 counts them only when it is asked to, so this does; but each block of a source only once. 0 if
// it cannot.
static uint32_t line_at(struct v8_functions *functions, uint64_t script, uint32_t position)
{
    enum { LONGEST_SOURCE = 64 << 20 };
    const struct v8_heap *heap = &functions->heap;
    struct v8_text source = v8_string_text(heap, v8_field(heap, script, V8_SCRIPT_SOURCE));
    if (!source.addr || position > source.length || position > LONGEST_SOURCE)
        return 0;
    uint8_t identity[V8_SCRIPT_BYTES];
    peek_bytes(heap->memory, script - 1, identity, sizeof(identity));
    uint64_t key = hash_bytes(identity, sizeof(identity)) ^ hash_u64(source.length);
    if (!int_map_get(&functions->lines_by_source, key)) {
        vec_push(&functions->lines, (struct v8_lines){0});
        vec_push(&vec_last(&functions->lines)->counts, 0);
        int_map_set(&functions->lines_by_source, key, functions->lines.len);
    }
    struct v8_lines *lines =
        &functions->lines.data[int_map_get(&functions->lines_by_source, key) - 1];
    uint32_t block = position / BLOCK_LENGTH;
    while (lines->counts.len <= block) {
        uint32_t end = lines->counts.len * BLOCK_LENGTH;
        uint32_t count = count_line_ends(heap, source, end - BLOCK_LENGTH, end);
        if (heap->memory->failed)
            return 0;
        vec_push(&lines->counts, *vec_last(&lines->counts) + count);
    }
    return 1 + lines->counts.data[block] +
           count_line_ends(heap, source, block * BLOCK_LENGTH, position);
}

struct scope {
    uint64_t name, inferred_name; // 0 for none
    uint32_t position;
};

static uint64_t slot_of(const struct v8_heap *heap, uint64_t scope, uint64_t index)
{
    return peek_word(heap->memory, scope - 1 + WORD + index * WORD);
}

static uint64_t unless_empty(const struct v8_heap *heap, uint64_t word)
{
    word = v8_follow(heap, word);
    return v8_is_string(heap, word) &&
                   peek_int32(heap->memory, v8_field_addr(heap, word, V8_STRING_LENGTH))
               ? word
               : 0;
}

// No constant describes this part. The variables' names, or one table of them, are followed by a
// number for each; then the function's name and a number; and then, unless it is a whole script,
// the name that it was assigned to. Its position comes before all that, or up to Node 22 after.
static bool read_scope(const struct v8_heap *heap, uint64_t scope, struct scope *out)
{
    enum { MOST_LISTED = 74, POSITION = 3 };
    uint64_t count =
        (uint32_t)v8_integer(slot_of(heap, scope, heap->constants[V8_SCOPE_LOCAL_COUNT]));
    uint64_t at = heap->constants[V8_SCOPE_FIRST_VARIABLE];
    bool has_position_first = at > POSITION;
    // From Node 22, a module has one more number at the start.
    if (!v8_is_object(slot_of(heap, scope, at)) &&
        (count || !v8_is_object(slot_of(heap, scope, at + 2)))) {
        *out = (struct scope){0};
        return true;
    }
    at += (count > MOST_LISTED ? 1 : count) + count;
    if (v8_is_object(slot_of(heap, scope, at - 1)) || v8_is_object(slot_of(heap, scope, at + 1)))
        return false;
    uint64_t third = slot_of(heap, scope, at + 2);
    uint64_t position_at = has_position_first ? POSITION : at + 2 + v8_is_object(third);
    *out = (struct scope){unless_empty(heap, slot_of(heap, scope, at)), unless_empty(heap, third),
                          v8_integer(slot_of(heap, scope, position_at))};
    return true;
}

// Up to Node 20, a function that is being debugged has a record between it and its script.
static uint64_t script_of(const struct v8_heap *heap, uint64_t shared)
{
    enum { DEBUG_INFO_SCRIPT = 3 * WORD };
    uint64_t script = v8_field(heap, shared, V8_SHARED_SCRIPT);
    if (v8_has_type(heap, script, V8_TYPE_DEBUG_INFO))
        script = v8_follow(heap, peek_word(heap->memory, script - 1 + DEBUG_INFO_SCRIPT));
    return v8_has_type(heap, script, V8_TYPE_SCRIPT) ? script : 0;
}

static bool append_names(struct v8_functions *functions, uint64_t shared, uint64_t script)
{
    const struct v8_heap *heap = &functions->heap;
    uint64_t holder = v8_field(heap, shared, V8_SHARED_NAME);
    struct scope scope = {.name = unless_empty(heap, holder), .position = UINT32_MAX};
    if (v8_has_type(heap, holder, V8_TYPE_SCOPE) && !read_scope(heap, holder, &scope))
        return false;
    CLEANUP(text_deinit) struct text file = {0};
    uint64_t file_name = script ? unless_empty(heap, v8_field(heap, script, V8_SCRIPT_NAME)) : 0;
    if (file_name && !v8_string_append(heap, file_name, &file))
        text_clear(&file);

    struct text *names = &functions->names;
    uint64_t name = scope.name ?: scope.inferred_name;
    uint32_t line = name || !file.len ? 0 : line_at(functions, script, scope.position);
    if (name && !v8_string_append(heap, name, names))
        return false;
    if (!name)
        text_printf(names,
                    line       ? "(anonymous %s:%u)"
                    : file.len ? "(anonymous %s)"
                               : "(anonymous)",
                    path_basename(text_str(&file)), line);
    text_append(names, "", 1);
    text_append(names, text_str(&file), file.len + 1);
    return !heap->memory->failed;
}

// Both objects can move, and others take their places. No two scripts have one id, and no two
// functions of a script one scope.
static uint64_t stamp_of(const struct v8_heap *heap, uint64_t shared, uint64_t script)
{
    struct {
        uint64_t shared, holder;
        uint8_t script[V8_SCRIPT_BYTES];
    } parts = {shared, peek_word(heap->memory, v8_field_addr(heap, shared, V8_SHARED_NAME)), {0}};
    if (script)
        peek_bytes(heap->memory, script - 1, parts.script, sizeof(parts.script));
    return hash_bytes(&parts, sizeof(parts));
}

const char *v8_functions_name(struct v8_functions *functions, uint64_t shared)
{
    enum { MOST_NAME_BYTES = 4 << 20, MOST_SOURCES = 4096 };
    const struct v8_heap *heap = &functions->heap;
    if (!v8_has_type(heap, shared, V8_TYPE_SHARED))
        return NULL;
    uint64_t script = script_of(heap, shared), stamp = stamp_of(heap, shared, script);
    uint64_t place = int_map_get(&functions->by_stamp, stamp);
    if (place)
        return heap->memory->failed ? NULL : functions->names.data + place - 1;
    if (functions->names.len > MOST_NAME_BYTES || functions->lines.len > MOST_SOURCES)
        v8_functions_clear(functions);
    place = functions->names.len + 1;
    if (!append_names(functions, shared, script))
        return NULL;
    int_map_set(&functions->by_stamp, stamp, place);
    return functions->names.data + place - 1;
}
