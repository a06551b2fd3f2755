#include "pmp/sample/short_turns.h"

#include "collapse/base/clock.h"

#include <sys/param.h>

bool turns_are_short(struct proc_schedstat then, struct proc_schedstat now)
{
    const uint64_t short_ns = 200 * NS_PER_US;
    return now.run_ns - then.run_ns < (now.times_scheduled - then.times_scheduled) * short_ns;
}

int64_t snapshot_delay_ns(struct proc_schedstat then, struct proc_schedstat now, int64_t span_ns,
                          int64_t interval_ns, uint64_t random)
{
    const int64_t longest_step_ns = NS_PER_MS;
    if (!turns_are_short(then, now) || span_ns <= 0)
        return 0;
    uint64_t turns = now.times_scheduled - then.times_scheduled;
    uint64_t step_ns = MIN(interval_ns / 4, longest_step_ns);
    // The CPU time of the whole turns in one step, since that favours no part of a turn.
    uint64_t spread_ns = turns * step_ns / (uint64_t)span_ns * ((now.run_ns - then.run_ns) / turns);
    // Run time is brought up to date late, so a short span can seem to hold more than it can.
    spread_ns = MIN(spread_ns, step_ns);
    // In the first step it works off what has piled up during pmp's look.
    return spread_ns ? (int64_t)(spread_ns + random % spread_ns) : 0;
}
