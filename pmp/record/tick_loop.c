#include "pmp/record/tick_loop.h"

#include "collapse/base/clock.h"

#include <sys/eventfd.h>

static int64_t earliest(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t latest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void tick_loop_init(struct tick_loop *loop, struct schedule schedule, int64_t interval_ns,
                    struct sampler *sampler, struct ledger *ledger)
{
    *loop = (struct tick_loop){
        .schedule = schedule,
        .sampler = sampler,
        .ledger = ledger,
        .event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .period_end_ns = schedule.period_ns,
    };
    ticker_init(&loop->ticker, interval_ns, schedule.first_tick_at_once);
}

void tick_loop_deinit(struct tick_loop *loop)
{
    close_fd(&loop->event_fd);
}

int64_t tick_loop_elapsed_ns(const struct tick_loop *loop)
{
    return clock_now_ns() - loop->start_ns;
}

static void take_tick(struct tick_loop *loop, int64_t now_ns)
{
    ledger_begin_tick(loop->ledger, loop->ticker.index, now_ns - loop->ticker.due_ns);
    sampler_tick(loop->sampler);
    ledger_end_tick(loop->ledger);
    loop->ticks++;
    int64_t end_ns = tick_loop_elapsed_ns(loop);
    int64_t busy_ns =
        latest(end_ns, sampler_own_rest_until_ns(loop->sampler) - loop->start_ns) - now_ns;
    if (busy_ns > loop->ticker.interval_ns)
        ledger_note_long_tick(loop->ledger, end_ns - now_ns, busy_ns);
    ticker_note_busy(&loop->ticker, busy_ns);
    ticker_advance(&loop->ticker);
}

static void count_made_up_tick(struct tick_loop *loop)
{
    ledger_begin_tick(loop->ledger, loop->ticker.index, 0);
    ledger_end_tick(loop->ledger);
    loop->ticks++;
    ticker_advance(&loop->ticker);
}

static void end_period(struct tick_loop *loop)
{
    ledger_cut(loop->ledger, CUT_PERIOD, loop->period_end_ns);
    loop->period_end_ns += loop->schedule.period_ns;
    eventfd_write(loop->event_fd, 1);
}

// Does the one thing that is next. Returns false when the recording is over.
static bool advance(struct tick_loop *loop)
{
    const struct schedule *schedule = &loop->schedule;
    int64_t now_ns = tick_loop_elapsed_ns(loop), due_ns = loop->ticker.due_ns;
    int64_t allowed_ns = latest(due_ns, sampler_rest_until_ns(loop->sampler) - loop->start_ns);
    int64_t too_late_ns = due_ns + loop->ticker.interval_ns + 1;
    int64_t deadline_ns = schedule->duration_ns < 0 ? INT64_MAX : schedule->duration_ns;
    int64_t boundary_ns =
        schedule->period_ns ? earliest(loop->period_end_ns, deadline_ns) : deadline_ns;
    // A single tick is taken however late it is.
    bool may_miss = loop->ticks || !schedule->max_ticks;

    if (due_ns >= boundary_ns) {
        if (now_ns < boundary_ns)
            sampler_wait(loop->sampler, loop->start_ns + boundary_ns);
        else if (boundary_ns == deadline_ns)
            return false;
        else
            end_period(loop);
    } else if (now_ns >= due_ns && sampler_makes_up_tick(loop->sampler, loop->start_ns + due_ns)) {
        count_made_up_tick(loop);
    } else if (now_ns >= too_late_ns && may_miss) {
        ticker_advance(&loop->ticker);
        ledger_miss_until(loop->ledger, loop->ticker.index);
    } else if (now_ns < allowed_ns) {
        sampler_wait(loop->sampler,
                     loop->start_ns + earliest(allowed_ns, latest(deadline_ns, too_late_ns)));
    } else {
        take_tick(loop, now_ns);
    }
    if (sampler_has_retired(loop->sampler))
        eventfd_write(loop->event_fd, 1);
    if (sampler_targets_are_gone(loop->sampler))
        loop->targets_are_gone = true;
    return !loop->targets_are_gone && (!schedule->max_ticks || loop->ticks < schedule->max_ticks);
}

void tick_loop_run(struct tick_loop *loop)
{
    bool goes_on = true;
    sampler_begin(loop->sampler);
    while (goes_on && !loop->must_stop)
        goes_on = advance(loop);
    loop->ended_ns = tick_loop_elapsed_ns(loop);
    sampler_end(loop->sampler);
    loop->is_over = !goes_on;
    eventfd_write(loop->event_fd, 1);
}
