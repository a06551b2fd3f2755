// How long each process had each of its command lines, and how much CPU time it used meanwhile.
#pragma once

#include "collapse/profile/profile.h"

struct process_total {
    int32_t pid, parent;
    string_id name, command;
    int64_t start_ns; // of its first sample
    int64_t wall_ns;  // for which any of its threads has one
    int64_t cpu_ns;
};

typedef VEC(struct process_total) process_totals;

// In order of their starts. The profile needs times.
process_totals process_totals_of(const struct profile *profile);
