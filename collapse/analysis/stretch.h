// A stretch of one thread's samples that may be a stall, and how to tell that from chance.
//
// A thread that passes through one place very often can be found there on many ticks in a row,
// though it leaves between them. So a stretch counts only if the samples beside it make that
// unlikely.
#pragma once

#include "collapse/analysis/places.h"

enum stall_kind { STALL_STOPPED, STALL_FROZEN, STALL_LOCK, STALL_DISK, STALL_AWAY };

struct stretch {
    const struct thread *thread;
    size_t first, end; // of its runs
    int64_t start_ns, end_ns;
    enum stall_kind kind;
    uint64_t cause;    // the same for stretches that are one stall if they overlap
    bool is_stall;     // otherwise it can only be part of another's
    double log_chance; // that so many samples in a row are an accident
    place_id place;    // for STALL_AWAY: what it has stayed within
    stack_id rest;     // and where it should have been
};

typedef VEC(struct stretch) stretch_list;

// What the search for stretches goes by.
struct stretch_search {
    const struct profile *profile;
    struct places places;
    int64_t over_ns;
};

struct stretch stretch_of(const struct thread *thread, size_t first, size_t end,
                          enum stall_kind kind);
// Whether nothing but a few missed ticks lies between that run and the one before.
bool run_follows_on(const struct profile *profile, const struct run *run);

// Whether the kernel shows that the thread slept right through it, so that chance has no part.
bool stretch_is_one_sleep(const struct profile *profile, const struct stretch *stretch);

struct chance {
    double log;      // natural
    bool is_unknown; // next to no samples lie beside the stretch
};

// `is_alike` says whether the thread's run with that index is of the sort that the stretch is.
struct chance stretch_chance(const struct stretch *stretch,
                             bool (*is_alike)(const void *context, size_t run),
                             const void *context);
bool chance_is_negligible(struct chance chance);
