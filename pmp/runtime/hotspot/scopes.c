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

struct records {
    const struct java_structs *structs;
    const struct java_blob *blob;
    struct tables tables;
    uint64_t size, count;
};

// A record describes the code that leads up to its address. The first and the last are dummies.
static uint64_t address_of(const struct records *records, uint64_t index)
{
    return records->blob->code.start + java_get(records->structs,
                                                records->tables.records + index * records->size,
                                                JAVA_PC_OFFSET);
}

static uint64_t first_from(const struct records *records, uint64_t addr)
{
    uint64_t low = 0;
    for (uint64_t high = records->count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (address_of(records, middle) < addr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool decode(const struct records *records, uint64_t index, struct java_scopes *found)
{
    enum { LISTS_OF_VALUES = 3 };
    const struct java_structs *structs = records->structs;
    uint64_t record = records->tables.records + index * records->size;
    uint32_t next = index < records->count ? java_get(structs, record, JAVA_PC_SCOPE) : 0;
    found->is_dense = next;
    for (found->count = 0; next && found->count < MOST_JAVA_SCOPES; found->count++) {
        uint64_t addr = records->tables.scopes + next;
        next = java_get_packed(structs, &addr);
        uint64_t slot = java_get_packed(structs, &addr) - 1;
        // A method's entry and its exits have numbers below the first bytecode's.
        int64_t at = (int32_t)java_get_packed(structs, &addr) - INT64_C(1);
        found->scopes[found->count] = (struct java_scope){
            peek_word(structs->memory, records->tables.methods + slot * sizeof(uint64_t)),
            at >= -1 ? (at < 0 ? 0 : at) : JAVA_NO_INDEX};
        for (int i = 0; i < LISTS_OF_VALUES; i++)
            found->is_dense &= !java_get_packed(structs, &addr);
    }
    uint64_t own = java_get(structs, records->blob->addr, JAVA_COMPILED_METHOD);
    return !next && !structs->memory->failed &&
           (!found->count || found->scopes[found->count - 1].method == own);
}

static void keep_common(struct java_scopes *found, const struct java_scopes *other)
{
    size_t kept = 0;
    while (kept < found->count && kept < other->count) {
        struct java_scope *one = &found->scopes[found->count - 1 - kept];
        struct java_scope two = other->scopes[other->count - 1 - kept];
        if (one->method != two.method)
            break;
        kept++;
        if (one->index != two.index) {
            one->index = JAVA_NO_INDEX;
            break;
        }
    }
    memmove(found->scopes, found->scopes + found->count - kept, kept * sizeof(*found->scopes));
    found->count = kept;
}

// A record that no call has left is where the loop looks whether it must stop.
static bool is_own_check(const struct records *records, struct code_reader code,
                         struct code_loop loop, uint64_t index)
{
    enum { NEARBY = 48 };
    uint64_t addr = address_of(records, index);
    return (addr - loop.start < NEARBY || loop.end - addr < NEARBY) &&
           !code_follows_call(code, addr);
}

static bool find_common(const struct records *records, uint64_t first, uint64_t end,
                        struct java_scopes *found)
{
    if (!decode(records, first, found))
        return false;
    for (struct java_scopes other; ++first < end && found->count > 1; keep_common(found, &other))
        if (!decode(records, first, &other))
            return false;
    // The line of the loop's check is not that of its body.
    if (found->count)
        found->scopes[0].index = JAVA_NO_INDEX;
    return true;
}

// The records beside an address say nothing of it: a method that has none may be inlined between
// them. But all of a loop lies in the method whose loop it is.
static bool find_by_loop(const struct records *records, uint64_t pc, struct java_scopes *found)
{
    enum { LONGEST_LOOP = 4096 };
    struct address_range all = records->blob->code;
    struct peeked_code peeked = {records->structs->memory, all.start, all.start + all.size};
    struct code_reader code = peek_code(&peeked);
    for (struct code_loop loop = {.end = pc};
         (loop = code_next_loop(code, loop.end, pc + LONGEST_LOOP)).end;) {
        if (loop.start > pc || loop.start < all.start || loop.end - loop.start > 2 * LONGEST_LOOP)
            continue;
        uint64_t first = first_from(records, loop.start), end = first_from(records, loop.end);
        if (first < end && end - first <= loop.end - loop.start &&
            (is_own_check(records, code, loop, first) ||
             is_own_check(records, code, loop, end - 1)))
            return find_common(records, first, end, found);
    }
    found->count = 0;
    return true;
}

bool java_scopes_find(const struct java_structs *structs, const struct java_blob *blob, uint64_t pc,
                      bool is_return, struct java_scopes *found)
{
    struct records records = {structs, blob, tables_of(structs, blob->addr),
                              .size = java_offset(structs, JAVA_SIZEOF_PC) ?: 1};
    records.count = (uint32_t)(records.tables.records_end - records.tables.records) / records.size;
    uint64_t after = first_from(&records, pc + !is_return), before = after - 1;
    if (!decode(&records, after, found))
        return false;
    found->is_exact = is_return && found->count && address_of(&records, after) == pc;
    struct java_scopes other;
    if (found->is_exact || found->is_dense || !decode(&records, before, &other) || other.is_dense)
        return !structs->memory->failed;
    return find_by_loop(&records, pc, found);
}
