// What the symbolizer knows of each module.
#pragma once

#include "pmp/symbol/address_names.h"
#include "pmp/symbol/naming_jobs.h"

#include <sys/stat.h>

typedef VEC(uint64_t) address_list;

struct known_module {
    struct module_ref ref; // its strings are in `texts`
    struct strings texts;
    struct address_names code, data;
    address_list wanted; // until the next naming
    struct naming_process *process;
    struct stat map_status; // of the perf map that `code` came from
    bool has_note, has_crashed;

    bool is_retiring;                // its next naming is the last with its files
    bool is_retired;                 // its files are closed
    address_list awaits_download;    // which it then named without debug information
    struct address_names downloaded; // for those, during one naming
};

// A clean copy of `text`, which may be NULL. It lasts as long as the module.
const char *known_module_keep_text(struct known_module *module, const char *text);

// All zeros is empty.
struct known_modules {
    VEC(struct known_module *) all;
    struct int_map by_handle;
    struct strings keys; // of those without a handle
    struct int_map by_key;
};

void known_modules_deinit(struct known_modules *modules);

// Adds it if it is new.
struct known_module *known_modules_get(struct known_modules *modules, struct module_ref ref);
// NULL if there is none.
struct known_module *known_modules_find(const struct known_modules *modules, uint32_t handle);
// Frees the retired ones whose handles are not keys of `in_use`.
void known_modules_forget(struct known_modules *modules, const struct int_map *in_use);
