// The honest counts of a recording, for people and as JSON.
#pragma once

#include "pmp/cli/options.h"
#include "pmp/record/chunk.h"

// The sampler's accounts, corrected for the filters that need names or times.
struct summary {
    struct counts counts;
    int64_t duration_ns;
    uint64_t samples, filtered, truncated;
    uint64_t by_state[STATE_COUNT];
    uint64_t by_part[PART_COUNT]; // of those in STATE_RUNNING
    bool threads_share_a_name;
};

// Adds one period, whose profile is as it was written.
void summary_add(struct summary *summary, const struct chunk *period);

// Prints the counts unless --quiet, and in any case why they fall short where they do.
void summary_print(const struct summary *summary, const struct options *options);
// An output_writer for a `struct summary`.
struct error *summary_write_json(FILE *out, const void *summary);
