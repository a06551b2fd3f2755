#include "pmp/runtime/hotspot/blobs.h"

#include "collapse/base/hash.h"
#include "pmp/runtime/patterns.h"

bool java_heaps_read(const struct java_structs *structs, struct java_heaps *heaps)
{
    enum { LARGEST_SHIFT = 16 };
    uint64_t array = java_get(structs, 0, JAVA_CODE_HEAPS);
    uint64_t data = java_get(structs, array, JAVA_ARRAY_DATA);
    size_t count = java_get(structs, array, JAVA_ARRAY_LENGTH);
    if (!count || count > MOST_JAVA_HEAPS)
        return false;
    for (heaps->count = 0; heaps->count < count; heaps->count++) {
        uint64_t heap = peek_word(structs->memory, data + heaps->count * sizeof(uint64_t));
        uint64_t memory = heap + java_offset(structs, JAVA_HEAP_MEMORY);
        uint64_t start = java_get(structs, memory, JAVA_SPACE_START);
        uint64_t shift = java_get(structs, heap, JAVA_HEAP_SEGMENT_SHIFT);
        if (shift > LARGEST_SHIFT)
            return false;
        heaps->heaps[heaps->count] = (struct java_heap){
            {start, java_get(structs, memory, JAVA_SPACE_END) - start},
            java_get(structs, heap + java_offset(structs, JAVA_HEAP_SEGMENT_MAP), JAVA_SPACE_START),
            shift};
    }
    return !structs->memory->failed;
}

const struct java_heap *java_heap_of(const struct java_heaps *heaps, uint64_t pc)
{
    for (size_t i = 0; i < heaps->count; i++)
        if (address_range_has(heaps->heaps[i].memory, pc))
            return &heaps->heaps[i];
    return NULL;
}

// The map has a byte for each segment, which says how far to go back towards its block's first.
static uint64_t find_block(const struct java_structs *structs, const struct java_heap *heap,
                           uint64_t pc)
{
    enum { FREE = 0xff, MOST_HOPS = 1 << 14 };
    uint64_t segment = (pc - heap->memory.start) >> heap->segment_shift;
    for (int hops = 0; hops < MOST_HOPS; hops++) {
        uint64_t back = peek_uint(structs->memory, heap->segment_map + segment, 1);
        if (back == FREE || back > segment)
            break;
        if (!back)
            return heap->memory.start + (segment << heap->segment_shift);
        segment -= back;
    }
    return 0;
}

static enum java_blob_kind kind_of(const char *name)
{
    const char *const *const names[BLOB_OTHER] = {
        [BLOB_INTERPRETER] = PATTERNS("Interpreter"),
        [BLOB_METHOD] = PATTERNS("nmethod"),
        [BLOB_NATIVE_METHOD] = PATTERNS("native nmethod"),
        [BLOB_DISPATCH] = PATTERNS("vtable chunks", "InlineCacheBuffer", "MethodHandles adapters"),
        [BLOB_ADAPTER] = PATTERNS("I2C/C2I adapters*"),
        [BLOB_SAFEPOINT] = PATTERNS("SafepointBlob"),
    };
    enum java_blob_kind kind = 0;
    while (kind < BLOB_OTHER && !patterns_match(names[kind], name))
        kind++;
    return kind;
}

bool java_blob_find(const struct java_structs *structs, const struct java_heap *heap, uint64_t pc,
                    struct java_blob *blob)
{
    uint64_t block = find_block(structs, heap, pc);
    if (!block || !java_get(structs, block, JAVA_BLOCK_IS_USED))
        return false;
    uint64_t addr = blob->addr = block + java_offset(structs, JAVA_SIZEOF_BLOCK);
    peek_string(structs->memory, java_get(structs, addr, JAVA_BLOB_NAME), blob->name,
                sizeof(blob->name));
    blob->kind = kind_of(blob->name);
    uint64_t start = java_get_address(structs, addr, JAVA_BLOB_CODE, addr);
    uint64_t end = addr + java_get(structs, addr, JAVA_BLOB_SIZE);
    uint64_t code_end =
        blob->kind == BLOB_METHOD ? addr + java_get(structs, addr, JAVA_COMPILED_STUBS) : end;
    int64_t complete = java_get(structs, addr, JAVA_BLOB_FRAME_COMPLETE);
    blob->code = (struct address_range){start, code_end - start};
    blob->frame_size = (int32_t)java_get(structs, addr, JAVA_BLOB_FRAME_WORDS) * INT64_C(8);
    blob->frame_complete = complete < 0 ? end : start + complete;
    return !structs->memory->failed && *blob->name && start <= pc && pc <= end &&
           start <= code_end && code_end <= end && blob->frame_size < INT32_MAX;
}

uint64_t java_blob_stamp(const struct java_structs *structs, uint64_t addr,
                         enum java_blob_kind kind)
{
    int64_t parts[] = {
        java_get(structs, addr - java_offset(structs, JAVA_SIZEOF_BLOCK), JAVA_BLOCK_IS_USED),
        java_get(structs, addr, JAVA_BLOB_NAME), java_get(structs, addr, JAVA_BLOB_SIZE),
        java_blob_is_method(kind) ? java_get(structs, addr, JAVA_COMPILED_ID) : 0};
    return hash_bytes(parts, sizeof(parts));
}
