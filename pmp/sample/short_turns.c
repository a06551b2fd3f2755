#include "pmp/sample/short_turns.h"

#include "collapse/base/clock.h"

bool turns_are_short(struct proc_schedstat then, struct proc_schedstat now)
{
    const uint64_t short_ns = 200 * NS_PER_US;
    return now.run_ns - then.run_ns < (now.times_scheduled - then.times_scheduled) * short_ns;
}

int64_t snapshot_delay_ns(struct proc_schedstat then, struct proc_schedstat now, int64_t span_ns,
                          int64_t interval_ns, uint64_t random)
{
    enum { MOST_TURNS = 16, PARTS_OF_INTERVAL = 4 };
    if (!turns_are_short(then, now) || span_ns <= 0)
        return 0;
    double turns = (double)(now.times_scheduled - then.times_scheduled);
    double turn_ns = (double)(now.run_ns - then.run_ns) / turns;
    // A whole number of turns favours no part of one.
    uint64_t spread = (uint64_t)(turns * (double)interval_ns / (double)span_ns) / PARTS_OF_INTERVAL;
    uint64_t longest_ns = (uint64_t)turn_ns * (spread < MOST_TURNS ? spread : MOST_TURNS);
    return longest_ns ? (int64_t)(random % longest_ns) : 0;
}
