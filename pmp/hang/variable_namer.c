#include "pmp/hang/variable_namer.h"

void variable_namer_deinit(struct variable_namer *namer)
{
    int_map_deinit(&namer->first_waits);
}

void variable_namer_name(struct variable_namer *namer, struct snapshot *snapshot, struct wait *wait,
                         struct module_ref module, uint64_t offset)
{
    // Each look-up of a new address starts a process, so only locks are all named.
    enum { MOST_OTHERS = 64 };
    // Only a lock's own start is known. Any other futex lies somewhere inside its object, so one
    // this near the start of a variable is taken to be the whole variable's.
    enum { OBJECT_SIZE = 48 };
    if (wait->futex.words)
        return;
    wait->futex.module_path = snapshot_string(snapshot, module.path);
    wait->futex.build_id = snapshot_string(snapshot, module.build_id);
    wait->futex.module_offset = offset;
    uint64_t parts[] = {wait->futex.module_path, wait->futex.build_id, module.handle, offset};
    uint64_t key = hash_bytes(parts, sizeof(parts));
    const struct wait *first = (const struct wait *)int_map_get(&namer->first_waits, key);
    if (first) {
        wait->futex.variable = first->futex.variable;
        wait->futex.offset = first->futex.offset;
        return;
    }
    int_map_set(&namer->first_waits, key, (uintptr_t)wait);
    bool is_lock = wait_is_for_lock(wait);
    if (!is_lock && namer->others_named >= MOST_OTHERS)
        return;
    struct data_symbol symbol = symbolizer_find_data(namer->symbolizer, module, offset);
    if (!symbol.name)
        return;
    wait->futex.variable = snapshot_string(snapshot, symbol.name);
    wait->futex.offset = is_lock || symbol.offset >= OBJECT_SIZE ? symbol.offset : 0;
    namer->others_named += !is_lock;
}
