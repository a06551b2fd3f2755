// Where HotSpot keeps things. It says so itself, in the tables that it exports for its own
// debugger, vmStructs.
#pragma once

#include "pmp/runtime/frame_reader.h"

enum { OLDEST_JAVA = 11, NEWEST_JAVA = 25 };

enum java_field {
    // Static ones.
    JAVA_VERSION,
    JAVA_CALL_STUB_RETURN,
    JAVA_CODE_HEAPS,

    JAVA_ARRAY_LENGTH,
    JAVA_ARRAY_DATA,
    JAVA_HEAP_MEMORY,
    JAVA_HEAP_SEGMENT_MAP,
    JAVA_HEAP_SEGMENT_SHIFT,
    JAVA_SPACE_START,
    JAVA_SPACE_END,
    JAVA_BLOCK_IS_USED,
    JAVA_BLOB_NAME,
    JAVA_BLOB_SIZE,
    JAVA_BLOB_FRAME_WORDS,
    JAVA_BLOB_FRAME_COMPLETE,
    JAVA_BLOB_CODE,
    JAVA_BLOB_DATA,
    JAVA_COMPILED_METHOD,
    JAVA_COMPILED_ID,
    JAVA_COMPILED_ENTRY,
    JAVA_COMPILED_STUBS,
    JAVA_COMPILED_DEOPT_HANDLER,
    JAVA_COMPILED_DEOPT_MH_HANDLER,
    JAVA_COMPILED_ORIGINAL_PC,
    JAVA_COMPILED_PCS,
    JAVA_COMPILED_SCOPES,
    JAVA_PC_OFFSET,
    JAVA_PC_SCOPE,
    JAVA_METHOD_CONST,
    JAVA_CONST_POOL,
    JAVA_CONST_FLAGS,
    JAVA_CONST_CODE_SIZE,
    JAVA_CONST_NAME,
    JAVA_POOL_HOLDER,
    JAVA_POOL_LENGTH,
    JAVA_CLASS_NAME,
    JAVA_SYMBOL_LENGTH,
    JAVA_SYMBOL_BODY,
    // The sizes of types, as offsets.
    JAVA_SIZEOF_BLOCK,
    JAVA_SIZEOF_PC,
    JAVA_SIZEOF_CONST,
    JAVA_SIZEOF_POOL,

    // Only some versions have these.
    JAVA_POOL_SOURCE_FILE,
    JAVA_FIRST_OPTIONAL = JAVA_POOL_SOURCE_FILE,
    JAVA_CLASS_SOURCE_FILE,
    JAVA_COMPILED_PCS_END,
    JAVA_COMPILED_METADATA,
    JAVA_COMPILED_IMMUTABLE,
    JAVA_BLOB_MUTABLE,
    JAVA_BLOB_RELOCATIONS_SIZE,
    // For monitors. The first two are static.
    JAVA_THREAD_ARRAY,
    JAVA_FIRST_THREAD,
    JAVA_LIST_LENGTH,
    JAVA_LIST_THREADS,
    JAVA_THREAD_NEXT,
    JAVA_THREAD_OS,
    JAVA_OS_THREAD_ID,
    JAVA_THREAD_MONITOR,
    JAVA_THREAD_STACK_BASE,
    JAVA_THREAD_STACK_SIZE,
    JAVA_THREAD_NUMBER,
    JAVA_THREAD_LOCKS,
    JAVA_LOCKS_END,
    JAVA_LOCKS_FIRST,
    JAVA_MONITOR_OWNER,
    JAVA_MONITOR_OBJECT,
    JAVA_MONITOR_LOCKER,
    JAVA_FIELD_COUNT
};

struct java_structs {
    struct java_place {
        uint64_t at; // an offset, or the address of a static field
        uint8_t size;
        bool is_known, is_signed, is_pointer;
    } places[JAVA_FIELD_COUNT];
    int version;
    struct peek *memory; // set it before each use
};

// One of the exported tables, with the place of each column in a row.
struct java_table {
    uint64_t rows, stride;
    uint64_t owner, name, type, offset, address; // in that of types: only `owner` and `offset`
};

// False if the JVM has not started yet, or, with `trouble`, if it cannot be read.
bool java_structs_read(struct java_structs *structs, struct java_table fields,
                       struct java_table types, struct text *trouble);

static inline bool java_has(const struct java_structs *structs, enum java_field field)
{
    return structs->places[field].is_known;
}

static inline uint64_t java_offset(const struct java_structs *structs, enum java_field field)
{
    return structs->places[field].at;
}

// `object` is 0 for a static field.
int64_t java_get(const struct java_structs *structs, uint64_t object, enum java_field field);
// For a field that some versions keep as a pointer, and others as an offset from `base`.
uint64_t java_get_address(const struct java_structs *structs, uint64_t object,
                          enum java_field field, uint64_t base);
// Reads a number in HotSpot's compressed form, UNSIGNED5, and moves `addr` past it.
uint32_t java_get_packed(const struct java_structs *structs, uint64_t *addr);
