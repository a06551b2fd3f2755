// Decodes DWARF's lists of address ranges. libdwarf 20210528 misreads those of split units.
#pragma once

#include "collapse/base/cursor.h"
#include "collapse/base/vec.h"

struct range {
    uint64_t low, high; // ELF virtual addresses; `high` is just past the end
};

typedef VEC(struct range) range_list;

// What a unit's lists are read with.
struct range_context {
    unsigned version;
    size_t offset_size;
    struct bytes lists;     // .debug_rnglists from DWARF 5 on, before that .debug_ranges
    struct bytes addresses; // the unit's part of .debug_addr
    uint64_t index_offset;  // of the unit's table of offsets in `lists`
    uint64_t base_vaddr;
};

// Entry `index` of the unit's address table, or 0.
uint64_t range_context_address(const struct range_context *context, uint64_t index);

// Leaves out empty ranges, and those of code that the linker discarded.
void range_list_add(range_list *ranges, uint64_t low, uint64_t high);
// Appends the list with an offset, or an index. Returns false if it is damaged.
bool range_list_read(const struct range_context *context, uint64_t where, bool is_index,
                     range_list *ranges);
