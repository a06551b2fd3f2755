// Makes the calling thread wake on time, even on a CPU that the target keeps busy. Otherwise it
// would run only when the target sleeps, and short bursts of work would go unseen.
//
// Where permitted it takes the lowest real-time priority, which also keeps it from being preempted
// while it holds a thread. It gives that up for long stretches of work.
#pragma once

#include <stdbool.h>

struct punctuality {
    bool may_outrank; // it is permitted, and the user has not chosen a policy
    bool outranks;    // now; so it must leave the target time to run
};

void punctual_init(struct punctuality *punctuality);
void punctual_outrank(struct punctuality *punctuality, bool outranks);
