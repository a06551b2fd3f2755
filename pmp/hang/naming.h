// Gives names to the code and the variables that a snapshot speaks of.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/symbol/symbolizer.h"

// Makes a copy of a profile with names, marks and mixed frames.
struct profile_namer {
    struct profile *(*name)(void *context, const struct profile *unnamed);
    void *context;
};

struct profile_namer profile_namer_of(struct symbolizer *symbolizer);
// For a saved profile, whose frames were mixed when it was taken.
struct profile_namer profile_namer_later(struct symbolizer *symbolizer);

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

// Names the frames that have no name yet, wherever the snapshot has a stack.
void snapshot_name_frames(struct snapshot *snapshot, struct profile_namer namer);
