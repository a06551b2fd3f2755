// Decides which objects pmp may hold open. These functions have no effects.
//
// An open file keeps its mount from being unmounted and, once it is deleted, its space from being
// freed. That harms nobody while a target does the same by mapping it.
#pragma once

#include "collapse/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

// What one object keeps busy.
struct pins {
    uint64_t mount;      // of its file; 0 if it has none, or only a copy
    uint64_t root_mount; // of the root in which its debug files are looked for
    bool is_deleted;
    bool is_single_use; // it serves no later process: generated code, or a file's stand-in
};

// What must be watched in a process that maps an object, so as to let go when the process does.
enum stake {
    STAKE_PROGRAM = 1, // that it still runs the same program
    STAKE_ROOT = 2,    // that it still has its root on that mount
    STAKE_MAPPING = 4, // that it has not unloaded the file
};

// A set of those; empty in the common case. `own_mount` is that of pmp's root.
unsigned pins_stakes(struct pins pins, uint64_t own_mount);

struct retirement_case {
    struct pins pins;
    uint64_t last_use; // higher is later
    bool is_mapped;
    bool retires; // the result
};

typedef VEC(struct retirement_case) retirement_cases;

// Of the objects that no process maps, the last `most_spare` harmless ones stay, so that a build
// does not open and name its compiler again for each file.
void retirement_decide(retirement_cases *cases, uint64_t own_mount, size_t most_spare);
