// What the kernel says of the sampler's own turns on a CPU. Waking pmp pushes a thread off its CPU,
// and that thread must not count as queued.
#pragma once

#include "pmp/proc/procfs.h"

// Every call must come from the sampler's thread.
struct own_turn {
    int sched_fd, schedstat_fd;
    int64_t run_ns_at_sleep, began_ns; // as last asked and answered
    uint64_t wait_ns_at_tick;
};

void own_turn_init(struct own_turn *turn);
void own_turn_deinit(struct own_turn *turn);

// Call it at the start of each tick.
void own_turn_note_tick(struct own_turn *turn);

// When this turn began, on the clock of `struct proc_sched`; a few microseconds early, if anything.
// It needs pmp's CPU time when it last went to sleep. 0 if the kernel does not say.
int64_t own_turn_began_ns(struct own_turn *turn, int64_t run_ns_at_sleep);
// For how long pmp has waited for a CPU since the last tick began.
int64_t own_turn_queued_ns(const struct own_turn *turn);
