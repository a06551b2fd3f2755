#include "pmp/hang/judge/totals.h"

#include <linux/futex.h>

static bool waits_untimed(const struct judged_thread *thread)
{
    return !thread->wait.is_timed && wait_shows_timeout(&thread->wait) &&
           thread->activity == ACTIVITY_BLOCKED;
}

// No other process can wake a private futex.
static bool waits_for_sibling(const struct judged_thread *thread)
{
    return thread->wait.object == ON_FUTEX && thread->seen->state == STATE_SLEEPING &&
           !thread->process->is_frozen &&
           (thread->wait.kind == WAITS_JOIN ||
            (thread->seen->blocked.call.arguments[1] & FUTEX_PRIVATE_FLAG));
}

// Threads are read one by one, so each can be seen waiting while they wake each other all the time.
static bool may_move(const struct judged_thread *thread)
{
    if (thread->seen->is_shown)
        return thread->process->cpu_after_ns != thread->process->cpu_before_ns;
    return thread->seen->is_followed &&
           (thread->wait.is_timed || !thread->wait.kind ||
            (thread->wait.kind == WAITS_SIGNAL && thread->process->catches_alarm));
}

struct totals totals_count(const struct judgement *judgement)
{
    struct totals totals = {.is_whole = true, .is_standstill = true};
    bool all_wait_for_siblings = true;
    vec_each(thread, &judgement->threads) {
        totals.is_standstill &= !may_move(thread);
        if (!thread->seen->is_shown) {
            totals.is_whole &= !thread->process->is_target;
            continue;
        }
        totals.threads++;
        totals.by_activity[thread->activity]++;
        totals.is_standstill &= waits_untimed(thread);
        all_wait_for_siblings &= waits_for_sibling(thread);
    }
    totals.is_closed = totals.is_standstill && totals.is_whole && all_wait_for_siblings &&
                       !judgement->deadlocks.len;
    return totals;
}
