#include "pmp/runtime/v8/heap.h"

#include "collapse/base/utf16.h"
#include "pmp/runtime/patterns.h"

#include <stdio.h>

// Each with the names that it has had.
static const char *const *const names[V8_CONSTANT_COUNT] = {
    [V8_WORD_SIZE] = PATTERNS("TaggedSize"),
    [V8_MAP_TYPE] = PATTERNS("class_Map__instance_type__uint16_t"),
    [V8_FUNCTION_SHARED] = PATTERNS("class_JSFunction__shared__SharedFunctionInfo"),
    [V8_SHARED_NAME] =
        PATTERNS("class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
                 "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
                 "class_SharedFunctionInfo__name_or_scope_info__Object"),
    [V8_SHARED_SCRIPT] = PATTERNS("class_SharedFunctionInfo__script__Tagged_HeapObject_",
                                  "class_SharedFunctionInfo__script__HeapObject",
                                  "class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
    [V8_SCRIPT_NAME] = PATTERNS("class_Script__name__Object"),
    [V8_SCRIPT_SOURCE] = PATTERNS("class_Script__source__Object"),
    [V8_SCOPE_LOCAL_COUNT] = PATTERNS("scopeinfo_idx_ncontextlocals"),
    [V8_SCOPE_FIRST_VARIABLE] = PATTERNS("scopeinfo_idx_first_vars"),
    [V8_STRING_LENGTH] = PATTERNS("class_String__length__int32_t"),
    [V8_STRING_TEXT] = PATTERNS("class_SeqOneByteString__chars__char"),
    [V8_STRING_FIRST] = PATTERNS("class_ConsString__first__String"),
    [V8_STRING_SECOND] = PATTERNS("class_ConsString__second__String"),
    [V8_STRING_PARENT] = PATTERNS("class_SlicedString__parent__String"),
    [V8_STRING_OFFSET] = PATTERNS("class_SlicedString__offset__SMI"),
    [V8_STRING_ACTUAL] = PATTERNS("class_ThinString__actual__String"),
    [V8_STRING_RESOURCE] = PATTERNS("class_ExternalString__resource__Object"),
    [V8_FIRST_NON_STRING] = PATTERNS("FirstNonstringType"),
    [V8_TYPE_SHARED] = PATTERNS("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
    [V8_TYPE_SCOPE] = PATTERNS("type_ScopeInfo__SCOPE_INFO_TYPE"),
    [V8_TYPE_SCRIPT] = PATTERNS("type_Script__SCRIPT_TYPE"),
    [V8_TYPE_DEBUG_INFO] = PATTERNS("type_DebugInfo__DEBUG_INFO_TYPE"),
    [V8_FRAME_CONTEXT] = PATTERNS("off_fp_context"),
    [V8_FRAME_FUNCTION] = PATTERNS("off_fp_function"),
    [V8_FRAME_BYTECODE] = PATTERNS("off_fp_bytecode_array"),
};

bool v8_heap_read(struct v8_heap *heap, const struct runtime_module *module, struct text *trouble)
{
    for (enum v8_constant constant = 0; constant < V8_CONSTANT_COUNT; constant++) {
        uint64_t addr = 0;
        for (const char *const *name = names[constant]; *name && !addr; name++) {
            char symbol[128];
            snprintf(symbol, sizeof(symbol), "v8dbg_%s", *name);
            addr = runtime_module_symbol(module, symbol).start;
        }
        heap->constants[constant] = addr ? peek_int32(heap->memory, addr) : 0;
        if (heap->constants[constant])
            continue;
        if (!addr || (module->has_had_time && !heap->memory->failed))
            text_printf(trouble, "pmp knows Node 20 to 26, and this one lacks their v8dbg_%s",
                        names[constant][0]);
        return false;
    }
    if (heap->constants[V8_WORD_SIZE] != sizeof(uint64_t))
        text_printf(trouble, "this Node was built with compressed pointers");
    return !trouble->len;
}

// The first word is the object's map, or else its new address.
uint64_t v8_follow(const struct v8_heap *heap, uint64_t word)
{
    uint64_t first = v8_is_object(word) ? peek_word(heap->memory, word - 1) : 1;
    return first % sizeof(uint64_t) || !first ? word : first + 1;
}

uint64_t v8_field(const struct v8_heap *heap, uint64_t object, enum v8_constant field)
{
    return v8_follow(heap, peek_word(heap->memory, v8_field_addr(heap, object, field)));
}

// -1 for what is no object.
static int32_t type_of(const struct v8_heap *heap, uint64_t word)
{
    uint64_t map = v8_is_object(word) ? peek_word(heap->memory, word - 1) : 0;
    return v8_is_object(map)
               ? (int32_t)peek_uint(heap->memory, v8_field_addr(heap, map, V8_MAP_TYPE),
                                    sizeof(uint16_t))
               : -1;
}

bool v8_has_type(const struct v8_heap *heap, uint64_t word, enum v8_constant type)
{
    return type_of(heap, word) == heap->constants[type];
}

bool v8_is_string(const struct v8_heap *heap, uint64_t word)
{
    int32_t type = type_of(heap, word);
    return type >= 0 && type < heap->constants[V8_FIRST_NON_STRING] && !heap->memory->failed;
}

// The bits of a string's type.
enum {
    FORM_MASK = 7,
    FORM_PLAIN = 0,
    FORM_JOINED = 1,
    FORM_EXTERNAL = 2,
    FORM_SLICE = 3,
    FORM_ALIAS = 5
};
enum { IS_ONE_BYTE = 8, HAS_NO_TEXT_POINTER = 16 };

static uint32_t length_of(const struct v8_heap *heap, uint64_t string)
{
    return peek_int32(heap->memory, v8_field_addr(heap, string, V8_STRING_LENGTH));
}

struct v8_text v8_string_text(const struct v8_heap *heap, uint64_t string)
{
    enum { MOST_HOPS = 4 };
    uint32_t length = v8_is_string(heap, string) ? length_of(heap, string) : 0, offset = 0;
    for (int hops = 0; hops < MOST_HOPS && v8_is_string(heap, string); hops++) {
        int32_t type = type_of(heap, string), form = type & FORM_MASK;
        unsigned width = type & IS_ONE_BYTE ? 1 : 2;
        uint64_t skipped = (uint64_t)offset * width;
        if (form == FORM_PLAIN)
            return (struct v8_text){v8_field_addr(heap, string, V8_STRING_TEXT) + skipped, length,
                                    width};
        if (form == FORM_EXTERNAL && !(type & HAS_NO_TEXT_POINTER)) {
            uint64_t pointer_addr =
                v8_field_addr(heap, string, V8_STRING_RESOURCE) + sizeof(uint64_t);
            return (struct v8_text){peek_word(heap->memory, pointer_addr) + skipped, length, width};
        }
        if (form == FORM_SLICE)
            offset +=
                v8_integer(peek_word(heap->memory, v8_field_addr(heap, string, V8_STRING_OFFSET)));
        else if (form != FORM_ALIAS &&
                 (form != FORM_JOINED || length_of(heap, v8_field(heap, string, V8_STRING_SECOND))))
            break;
        string = v8_field(heap, string,
                          form == FORM_SLICE   ? V8_STRING_PARENT
                          : form == FORM_ALIAS ? V8_STRING_ACTUAL
                                               : V8_STRING_FIRST);
    }
    return (struct v8_text){0};
}

static void append_text(const struct v8_heap *heap, struct v8_text text, size_t limit,
                        struct text *out)
{
    enum { REPLACEMENT = 0xfffd };
    for (uint64_t i = 0; i < text.length && out->len < limit && !heap->memory->failed; i++) {
        uint32_t code = peek_uint(heap->memory, text.addr + i * text.width, text.width);
        uint32_t low = is_high_surrogate(code) && i + 1 < text.length
                           ? peek_uint(heap->memory, text.addr + (i + 1) * text.width, text.width)
                           : 0;
        if (is_low_surrogate(low)) {
            code = surrogates_join(code, low);
            i++;
        }
        text_append_utf8(
            out, !code || is_high_surrogate(code) || is_low_surrogate(code) ? REPLACEMENT : code);
    }
}

bool v8_string_append(const struct v8_heap *heap, uint64_t string, struct text *out)
{
    enum { LONGEST = 1024, MOST_PIECES = 64 };
    uint64_t waiting[MOST_PIECES + 1] = {string};
    size_t count = 1, limit = out->len + LONGEST;
    for (int pieces = 0; count && pieces < MOST_PIECES; pieces++) {
        string = waiting[--count];
        struct v8_text text = v8_string_text(heap, string);
        if (text.addr) {
            append_text(heap, text, limit, out);
        } else if (v8_is_string(heap, string) &&
                   (type_of(heap, string) & FORM_MASK) == FORM_JOINED) {
            waiting[count++] = v8_field(heap, string, V8_STRING_SECOND);
            waiting[count++] = v8_field(heap, string, V8_STRING_FIRST);
        } else {
            return false;
        }
    }
    return !count && !heap->memory->failed;
}
