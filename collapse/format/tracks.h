// Deals a profile's threads out to the tracks of a viewer that is meant for some hundreds of them.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/profile.h"

// With more tasks than this, those of one process and name share a track; and with more names than
// this, so do all those of the rarer names.
enum { MOST_TASK_TRACKS = 1000 };

struct track {
    VEC(const struct thread *) members; // at least one
    bool has_many_names;
};

struct tracks {
    VEC(struct track) all; // at least one, since viewers need that
    size_t busiest;
    bool has_shared;
};

// It points into the profile.
struct tracks tracks_make(const struct profile *profile);
void tracks_deinit(struct tracks *tracks);

// For a track of several members: "main.leak (500 tasks)".
void track_describe(struct text *out, const struct profile *profile, const struct track *track);
