// Makes the calling thread wake on time, even on a CPU that the target keeps busy. Otherwise it
// would run only when the target sleeps, and short bursts of work would go unseen.
//
// On a crowded machine it takes the lowest real-time priority, where permitted, which also keeps it
// from being preempted while it holds a thread. Elsewhere it does not: a real-time thread wakes on
// its last CPU, in somebody's way, even if another is idle.
#pragma once

#include <sched.h>
#include <stdbool.h>

// On one CPU, or anywhere else. All zeros is anywhere.
struct placement {
    bool matters;
    int cpu;
    bool is_on;
};

struct punctuality {
    bool may_outrank; // it is permitted, and the user has not chosen a policy
    bool outranks;    // now; so it must leave the target time to run
    int loadavg_fd, cpu_count;
    cpu_set_t allowed, chosen;
    struct placement wanted;
    unsigned ticks;
    double crowded_share; // of the recent ticks
};

void punctual_init(struct punctuality *punctuality);
void punctual_deinit(struct punctuality *punctuality);
// Chooses the priority and the CPU for the next tick.
void punctual_review(struct punctuality *punctuality);
// Gives up real-time priority until then, for a long stretch of work.
void punctual_yield(struct punctuality *punctuality);
