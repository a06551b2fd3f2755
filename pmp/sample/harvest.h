// A stretch of a recording: its samples, with addresses but no names yet, and its accounts.
#pragma once

#include "collapse/profile/profile.h"
#include "pmp/sample/histogram.h"
#include "pmp/unwind/unwinder.h"

// Every thread on every tick is one of: a sample, filtered, or lost.
struct counts {
    uint64_t ticks, missed_ticks;
    uint64_t samples, lost;
    uint64_t filtered_by_thread, filtered_by_state[STATE_COUNT];
    uint64_t by_end[STACK_END_COUNT]; // of the samples
    uint64_t threads;                 // that gave their first sample of the period
    uint64_t new_threads;             // that gave their first sample of all
    struct histogram hold, late;
};

void counts_add(struct counts *into, const struct counts *from);
uint64_t counts_filtered(const struct counts *counts);

struct harvest {
    struct profile *profile; // its times count from the start of the recording
    struct counts counts;
    int64_t start_ns, end_ns;
    bool ends_period;
};

void harvest_destroy(struct harvest *harvest);
DEFINE_CLEANUP(struct harvest, harvest_destroy)

// Appends a later harvest to `*into`, which may be NULL, and destroys it.
void harvest_append(struct harvest **into, struct harvest *later);
