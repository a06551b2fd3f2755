// Names the global variables in which the futexes of waits lie.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/symbol/symbolizer.h"

// Set the first member, and leave the rest zero.
struct variable_namer {
    struct symbolizer *symbolizer;
    struct int_map first_waits; // by place
    size_t others_named;
};

void variable_namer_deinit(struct variable_namer *namer);
// For a wait on a futex that lies at `offset` in `module`. The snapshot's threads must not move
// while the namer lives.
void variable_namer_name(struct variable_namer *namer, struct snapshot *snapshot, struct wait *wait,
                         struct module_ref module, uint64_t offset);
