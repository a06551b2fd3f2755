// Learns from a profile where each thread rests: the wait for work that it, or its pool, keeps
// coming back to. Threads that wait with the same stack are a pool.
#pragma once

#include "collapse/analysis/places.h"

struct resting_place {
    stack_id stack; // of one of its samples
    place_id place;
    string_id entry;
    enum awaited_kind kind;
    uint64_t returns; // how often its threads came to it, seen or between ticks
};

struct resting_places {
    VEC(struct resting_place) all;
    uint32_t *by_thread; // an index into `all`, plus one; or 0 for a thread that has none
};

struct resting_places resting_places_of(const struct profile *profile, const struct places *places);
void resting_places_deinit(struct resting_places *rests);

// NULL if it has none.
const struct resting_place *resting_place_of(const struct resting_places *rests, thread_id thread);

// Whether a sample is at that place, awake or not; or in a wait for work that is nearer to the
// root, and so cannot be part of that place's work.
bool run_is_at_rest(const struct profile *profile, const struct places *places,
                    const struct resting_place *rest, const struct run *run);

// A pool has been seen to come back if it has so many returns; and for each long absence.
enum { ENOUGH_RETURNS = 5 };
