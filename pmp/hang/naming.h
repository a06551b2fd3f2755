// Gives names to the frames of a snapshot's stacks.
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

// Names the frames that have no name yet, wherever the snapshot has a stack.
void snapshot_name_frames(struct snapshot *snapshot, struct profile_namer namer);
