#include "pmp/sample/share_check.h"

#include <math.h>

void share_check_note_look(struct share_check *check, struct share_point now, bool is_running)
{
    // An exec can give the leader's id to another thread, which has a schedstat of its own.
    if (!check->first.at_ns || now.program != check->first.program)
        *check = (struct share_check){.first = now};
    uint64_t ticks = check->was_running ? now.tick - check->last.tick : 0;
    check->ticks_running += ticks;
    check->ticks_queued += check->was_queued ? ticks : 0;
    check->previous = check->last;
    check->last = now;
    check->was_running = is_running;
    check->was_queued = false;
}

void share_check_note_queued(struct share_check *check)
{
    check->was_queued = true;
}

void share_check_note_hold(struct share_check *check, int64_t hold_ns)
{
    check->held_ns += hold_ns;
}

void share_check_note_landing(struct share_check *check, bool is_in_call, struct proc_cpu_time now)
{
    if (!check->landings++)
        check->at_first_landing = now;
    check->at_last_landing = now;
    check->landings_in_calls += is_in_call;
}

static double runnable_ns(struct proc_schedstat schedstat)
{
    return (double)(schedstat.run_ns + schedstat.wait_ns);
}

static double by_chance(double share, double ticks)
{
    const double standard_errors = 4;
    return standard_errors * sqrt(share * (1 - share) / ticks);
}

bool share_check_fails(const struct share_check *check, int64_t interval_ns,
                       struct running_shares *shares)
{
    const double tolerated = 0.03;
    // schedstat lags by up to a kernel tick, and by any wait for a CPU that is not over yet.
    const double lag_ns = 20e6, shortest_span_ns = 10 * lag_ns;
    enum { FEWEST_TURNS = 1000 };
    const struct share_point *first = &check->first, *last = &check->last;
    uint64_t turns = last->schedstat.times_scheduled - first->schedstat.times_scheduled;
    double ticks = (double)(last->tick - first->tick),
           span_ns = (double)(last->at_ns - first->at_ns);
    double missed = fmax(1 - ticks * (double)interval_ns / span_ns, 0);
    if (span_ns < shortest_span_ns || turns < FEWEST_TURNS || !ticks)
        return false;

    double counted =
        fmin((runnable_ns(last->schedstat) - runnable_ns(first->schedstat)) / span_ns, 1);
    *shares = (struct running_shares){(double)check->ticks_running / ticks, counted, false};
    // No tick falls while pmp holds the thread, so that time is in only one of the two. Nor is the
    // time of missed ticks, which the summary tells of.
    double bound = tolerated + missed + (lag_ns + (double)check->held_ns) / span_ns;
    if (fabs(shares->sampled - counted) > bound + by_chance(counted, ticks))
        return true;

    // If pmp moves between the CPUs of an exchange, its errors in running can cancel out. Samples
    // of neither part make too few queued, so only too many are told of.
    counted = fmin((double)(last->schedstat.wait_ns - first->schedstat.wait_ns) / span_ns, 1);
    *shares = (struct running_shares){(double)check->ticks_queued / ticks, counted, true};
    return shares->sampled - counted > bound + by_chance(shares->sampled, ticks);
}

bool share_check_favours_calls(const struct share_check *check, struct running_shares *shares)
{
    const double tolerated = 0.05;
    struct proc_cpu_time first = check->at_first_landing, last = check->at_last_landing;
    double system = (double)last.system - (double)first.system,
           ticks = system + (double)last.user - (double)first.user;
    if (system < 0 || ticks <= 0 || ticks < system)
        return false;
    double landings = (double)check->landings, in_calls = (double)check->landings_in_calls;
    *shares = (struct running_shares){in_calls / landings, system / ticks, false};
    // Both are samples.
    double pooled = (in_calls + system) / (landings + ticks);
    return shares->sampled - shares->counted >
           tolerated + by_chance(pooled, landings * ticks / (landings + ticks));
}
