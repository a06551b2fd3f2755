// Finds the threads that stay on a CPU, for which a timer that runs on is cheaper than one that is
// armed on each tick. These functions have no effects.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Ticks in a row on which one thread was running. All zeros is none.
struct busy_streak {
    uint64_t ticks, last_tick;
    int64_t since_ns;
    uint64_t run_ns_then;
};

// Call it on each tick on which the thread is running. Returns whether it has now been on a CPU for
// nearly all of a stretch that is long beside one interval.
bool busy_streak_grows(struct busy_streak *streak, uint64_t tick, int64_t now_ns, uint64_t run_ns);

// A period for such a thread's timer, chosen by `random`. It is near the interval, so that there is
// about one snapshot for each tick; but far enough off that work with that period drifts by most of
// a turn in one streak.
int64_t busy_streak_period_ns(int64_t interval_ns, uint64_t random);
