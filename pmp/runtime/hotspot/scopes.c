#include "pmp/runtime/hotspot/scopes.h"

struct tables {
    uint64_t records, records_end, scopes, methods;
};

// They lay in the blob up to 22. Then the first two left it, and in 25 the methods did.
static struct tables tables_of(const struct java_structs *structs, uint64_t blob)
{
    bool has_left = java_has(structs, JAVA_COMPILED_IMMUTABLE);
    uint64_t base = has_left ? (uint64_t)java_get(structs, blob, JAVA_COMPILED_IMMUTABLE) : blob;
    struct tables tables = {.records = java_get_address(structs, blob, JAVA_COMPILED_PCS, base),
                            .scopes = java_get_address(structs, blob, JAVA_COMPILED_SCOPES, base)};
    tables.records_end =
        has_left ? tables.scopes : java_get_address(structs, blob, JAVA_COMPILED_PCS_END, blob);
    if (java_has(structs, JAVA_BLOB_MUTABLE))
        tables.methods = java_get_address(structs, blob, JAVA_BLOB_RELOCATIONS_SIZE,
                                          java_get(structs, blob, JAVA_BLOB_MUTABLE));
    else
        tables.methods = java_get_address(
            structs, blob, JAVA_COMPILED_METADATA,
            has_left ? java_get_address(structs, blob, JAVA_BLOB_DATA, blob) : blob);
    return tables;
}

// The first at or after `offset`, or 0.
static uint64_t find_record(const struct java_structs *structs, struct tables tables, int64_t offset)
{
    uint64_t size = java_offset(structs, JAVA_SIZEOF_PC) ?: 1;
    uint64_t count = (uint32_t)(tables.records_end - tables.records) / size, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (java_get(structs, tables.records + middle * size, JAVA_PC_OFFSET) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? tables.records + low * size : 0;
}

bool java_scopes_find(const struct java_structs *structs, const struct java_blob *blob, uint64_t pc,
                      struct java_scopes *found)
{
    struct tables tables = tables_of(structs, blob->addr);
    int64_t offset = (int64_t)(pc - blob->code.start);
    uint64_t record = find_record(structs, tables, offset);
    found->count = 0;
    found->is_exact = record && java_get(structs, record, JAVA_PC_OFFSET) == offset;
    uint32_t next = record ? java_get(structs, record, JAVA_PC_SCOPE) : 0;
    for (; next && found->count < MOST_JAVA_SCOPES; found->count++) {
        uint64_t addr = tables.scopes + next;
        next = java_get_packed(structs, &addr);
        uint64_t slot = tables.methods + (java_get_packed(structs, &addr) - 1) * sizeof(uint64_t);
        found->scopes[found->count].method = peek_word(structs->memory, slot);
        found->scopes[found->count].index = (int64_t)java_get_packed(structs, &addr) - 1;
    }
    return !next && !structs->memory->failed &&
           (!found->count || found->scopes[found->count - 1].method ==
                                 (uint64_t)java_get(structs, blob->addr, JAVA_COMPILED_METHOD));
}
