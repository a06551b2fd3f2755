// What the kernel says of the sampler's own turns on a CPU. Waking pmp pushes a thread off its CPU,
// and that thread must not count as queued.
#pragma once

#include "pmp/proc/procfs.h"

// Every call must come from the sampler's thread.
struct own_turn {
    int sched_fd, schedstat_fd;
    // When pmp's latest turn began, and its first of this tick; on the clock of `struct
    // proc_sched`, and a few microseconds early if anything. 0 until that is needed.
    int64_t began_ns, first_began_ns;
    int64_t run_ns_at_sleep; // before that latest turn
    uint64_t wait_ns_at_tick;
};

void own_turn_init(struct own_turn *turn);
void own_turn_deinit(struct own_turn *turn);

// Call it at the start of each tick.
void own_turn_note_tick(struct own_turn *turn);

// For a thread on pmp's CPU: PART_CPU if it ran until pmp woke. It needs pmp's CPU time when it
// last went to sleep. PART_UNKNOWN if the kernel does not say.
enum running_part own_turn_part_of(struct own_turn *turn, int64_t run_ns_at_sleep,
                                   const struct proc_sched *other);
// For how long pmp has waited for a CPU since the last tick began.
int64_t own_turn_queued_ns(const struct own_turn *turn);
