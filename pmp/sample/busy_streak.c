#include "pmp/sample/busy_streak.h"

#include "collapse/base/clock.h"

bool busy_streak_grows(struct busy_streak *streak, uint64_t tick, int64_t now_ns, uint64_t run_ns)
{
    enum { FEWEST_TICKS = 16 };
    // The run time of a thread on a CPU is brought up to date only on the kernel's own ticks.
    const int64_t shortest_ns = 50 * NS_PER_MS;
    const double least_share = 0.85;
    if (!streak->ticks || tick != streak->last_tick + 1)
        *streak = (struct busy_streak){.since_ns = now_ns, .run_ns_then = run_ns};
    streak->last_tick = tick;
    int64_t span_ns = now_ns - streak->since_ns;
    if (++streak->ticks < FEWEST_TICKS || span_ns < shortest_ns)
        return false;
    bool is_busy = (double)(run_ns - streak->run_ns_then) >= least_share * (double)span_ns;
    streak->ticks = 0;
    return is_busy;
}

int64_t busy_streak_period_ns(int64_t interval_ns, uint64_t random)
{
    int64_t off_ns = interval_ns / 20 + (int64_t)(random / 2 % (uint64_t)(interval_ns / 5));
    return random % 2 ? interval_ns + off_ns : interval_ns - off_ns;
}
