// Makes the calling thread wake on time, even on a CPU that the target keeps busy. Otherwise it
// would run only when the target sleeps, and short bursts of work would go unseen.
//
// On a crowded machine it takes the lowest real-time priority, where permitted, which also keeps it
// from being preempted while it holds a thread. Elsewhere it does not: a real-time thread wakes on
// its last CPU, in somebody's way, even if another is idle.
#pragma once

#include "pmp/sample/priority_guard.h"
#include "pmp/sample/time_budget.h"

#include <stdbool.h>
#include <stdint.h>

struct punctuality {
    bool may_outrank; // it is permitted, and the user has not chosen a policy
    bool outranks;    // now; so it must leave the target time to run
    int loadavg_fd, cpu_count;
    unsigned ticks, calls;
    double crowded_share; // of the recent ticks
    struct priority_guard guard;
    struct time_budget overruns; // that the guard had to end
    int64_t reviewed_cpu_ns;
};

void punctuality_init(struct punctuality *punctuality);
void punctuality_deinit(struct punctuality *punctuality);
// Chooses the priority for the next tick.
void punctuality_review(struct punctuality *punctuality);
// Call these round each sleep. A thread that stays awake loses the priority that it took here,
// and one that does so often gets it back only once a second.
void punctuality_note_sleep(struct punctuality *punctuality);
void punctuality_note_waking(struct punctuality *punctuality);
// Call it often during a tick. At real-time priority a long one would keep the target's threads off
// this CPU, so after a millisecond this gives the priority up until the next review.
void punctuality_yield_if_long(struct punctuality *punctuality, int64_t tick_began_ns);
