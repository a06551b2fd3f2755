// How long the targets are left alone after a thread has been held. It has no effects.
#pragma once

#include <stdint.h>

// One for each thread. All zeros is one that has never been held.
struct hold_budget {
    int64_t repaid_ns; // when it will have run for long enough to make up for all its holds
};

// Returns when the next tick may be taken. Over any stretch a thread is then held for a sixth of
// the time at most, and 2 ms besides.
int64_t rest_after_hold(struct hold_budget *budget, int64_t since_ns, int64_t released_ns);
