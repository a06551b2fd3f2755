// Takes a snapshot of the process that a core holds.
#pragma once

#include "pmp/core/core_target.h"
#include "pmp/hang/snapshot.h"

struct core_wishes {
    const char *const *debug_dirs;
    size_t debug_dir_count;
    size_t max_depth;
    bool is_native; // read no language's own frames, names, locks or tasks
    bool wants_tasks;
};

// Every thread is shown.
struct snapshot *gather_from_core(const struct core_target *core, struct core_wishes wishes,
                                  struct notes *notes);
