// Holds each thread's samples against the kernel's own account of how long it was runnable.
//
// pmp takes some microseconds to wake, and on a crowded machine it displaces somebody. In an
// exchange that turns faster than that, work piles up for the side that it displaces, and the other
// side runs dry before the look. So a thread is seen running too often from its own CPU, and too
// seldom from its partner's. Where that shows, pmp looks from whichever side evens the account.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

#include <math.h>

struct shares {
    double seen, truth, standard_error;
};

static uint64_t runnable_ns(struct proc_schedstat schedstat)
{
    return schedstat.run_ns + schedstat.wait_ns;
}

// False if the two accounts cannot be compared.
static bool compare(const struct sampler *sampler, const struct task *task, struct shares *shares)
{
    // schedstat lags by up to a kernel tick, and by any wait for a CPU that is not over yet.
    const double shortest_span_ns = 200e6;
    enum { FEWEST_TURNS = 1000 };
    uint64_t turns = task->schedstat.times_scheduled - task->first_schedstat.times_scheduled;
    double ticks = (double)(sampler->ticks - task->first_tick);
    double span_ns = (double)(sampler->now_ns - task->first_looked_ns);
    // Missed ticks and long holds part them for reasons that the summary gives.
    if (!task->is_kept || !task->has_schedstat || task->is_gone || sampler->config.stop_all ||
        span_ns < shortest_span_ns || turns < FEWEST_TURNS ||
        ticks * (double)sampler->config.ledger.interval_ns < 0.9 * span_ns)
        return false;
    double truth = fmin(
        (double)(runnable_ns(task->schedstat) - runnable_ns(task->first_schedstat)) / span_ns, 1);
    *shares = (struct shares){(double)task->ticks_running / ticks, truth,
                              sqrt(truth * (1 - truth) / ticks)};
    return true;
}

static bool differ(struct shares shares, double tolerated)
{
    return fabs(shares.seen - shares.truth) > tolerated + 3 * shares.standard_error;
}

void audit_report(struct sampler *sampler, const struct task *task)
{
    struct shares shares;
    if (sampler->has_warned_of_bias || !compare(sampler, task, &shares) || !differ(shares, 0.1))
        return;
    sampler->has_warned_of_bias = true;
    notes_add(sampler->notes,
              "%s (tid %d) was seen running on %.0f%% of the ticks, but the kernel counts %.0f%%: "
              "pmp's own turn on a CPU disturbs it; give pmp a CPU of its own with taskset",
              task->stat.name, task->tid, 100 * shares.seen, 100 * shares.truth);
}
