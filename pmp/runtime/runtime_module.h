// The file of a runtime as a process has loaded it: where its symbols and its data lie.
#pragma once

#include "pmp/object/exports.h"

struct runtime_module {
    struct exports exports;
    uint64_t bias;
    bool may_hide_symbols; // its name says that it is the runtime, so .symtab is worth reading
    bool has_had_time;     // to start
};

struct address_range {
    uint64_t start, size;
};

static inline bool address_range_has(struct address_range range, uint64_t addr)
{
    return addr - range.start < range.size;
}

// At run time; all zeros if the module has no such symbol.
struct address_range runtime_module_symbol(const struct runtime_module *module, const char *name);
// From the lowest to the highest address that it loads.
struct address_range runtime_module_extent(const struct runtime_module *module);
// The variables that have a value from the start.
struct address_range runtime_module_data(const struct runtime_module *module);
