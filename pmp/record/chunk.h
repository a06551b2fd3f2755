// A chunk: a stretch of a recording, with its samples and its counts. It comes from the ledger
// with addresses but no names.
#pragma once

#include "collapse/profile/profile.h"
#include "pmp/record/histogram.h"
#include "pmp/sample/observer.h"

// Every thread on every tick is one of: a sample, filtered, or lost.
struct counts {
    uint64_t ticks, missed_ticks;
    uint64_t samples, lost;
    uint64_t lost_beside_calls; // of those, while a long call kept pmp waiting
    uint64_t filtered_by_thread, filtered_by_state[STATE_COUNT];
    uint64_t filtered_by_part[PART_COUNT]; // of those filtered for being in STATE_RUNNING
    uint64_t by_end[STACK_END_COUNT];      // of the samples
    uint64_t threads;                      // that gave their first sample of the period
    uint64_t new_threads;                  // that gave their first sample of all
    uint64_t events[SAMPLING_EVENT_COUNT];
    struct histogram hold, late;
    // Why ticks were missed: the time by which others outlasted their interval, or a stuck sampler.
    int64_t overrun_ns, longest_tick_ns;
    bool ends_stuck;
};

void counts_add(struct counts *into, const struct counts *from);
uint64_t counts_filtered(const struct counts *counts);

struct chunk {
    struct profile *profile; // its times count from the start of the recording
    struct counts counts;
    int64_t start_ns, end_ns;
    bool ends_period;
};

// Takes over the profile.
struct chunk *chunk_create(int64_t start_ns, struct profile *profile);
void chunk_destroy(struct chunk *chunk);
DEFINE_CLEANUP(struct chunk, chunk_destroy)

// Adds the samples and the counts of the chunk that follows it.
void chunk_append(struct chunk *into, const struct chunk *later);

// Makes the handle of each of its modules a key of `handles`.
void chunk_list_handles(const struct chunk *chunk, struct int_map *handles);

// Is shown the frames of a profile from `first` up to `end`.
struct frame_visitor {
    void (*visit)(void *context, const struct profile *profile, frame_id first, frame_id end);
    void *context;
};

void chunk_show_frames(const struct chunk *chunk, struct frame_visitor visitor);
