#include "pmp/hang/judge/totals.h"

#include "pmp/hang/judge/proof.h"

static bool waits_untimed(const struct judged_thread *thread)
{
    return !thread->wait.is_timed && wait_shows_timeout(&thread->wait) &&
           thread->activity == ACTIVITY_BLOCKED;
}

// Threads are read one by one, so each can be seen waiting while they wake each other all the time.
static bool may_move(const struct judged_thread *thread)
{
    if (thread->seen->is_shown)
        return thread->wait.may_be_woken || !snapshot_process_stood_still(thread->process);
    return thread->seen->is_followed &&
           (thread->wait.is_timed || !thread->wait.kind ||
            (thread->wait.kind == WAITS_SIGNAL && thread->process->catches_timer));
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
        if (thread->seen->state == STATE_UNKNOWN)
            totals.in_kernel++;
        else
            totals.by_activity[thread->activity]++;
        totals.is_standstill &= waits_untimed(thread);
        all_wait_for_siblings &= thread_waits_for_sibling(thread);
    }
    totals.is_closed = totals.is_standstill && totals.is_whole && all_wait_for_siblings &&
                       !judgement->deadlocks.len;
    return totals;
}
