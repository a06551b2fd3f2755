#include "pmp/hang/judge/deadlocks.h"

#include "pmp/hang/judge/mutual_waits.h"
#include "pmp/hang/judge/proof.h"

// Plain contention often looks like a cycle, or like a dead owner, and may by chance look the same
// twice. Only what stood still is believed, and those that wait right behind it.
static void drop_illusions(struct judgement *judgement, const bool *suspects, const bool *still)
{
    for (size_t row = 0; row < judgement->threads.len; row++) {
        struct judged_thread *thread = &judgement->threads.data[row];
        bool is_behind = thread->seen->second_look >= LOOK_REPEATED && thread->wait.holders.len &&
                         mutual_waits_include_holders(judgement->snapshot, still, &thread->wait);
        if (suspects[row] && !still[row] && !is_behind)
            wait_mark_over(&thread->wait);
    }
}

static void mark_stuck(struct judgement *judgement)
{
    const struct snapshot *snapshot = judgement->snapshot;
    size_t count = snapshot->threads.len;
    CLEANUP(free_ptr) bool *suspects = mutual_waits_suspect(snapshot);
    CLEANUP(free_ptr) bool *set = mem_zeroed(count, sizeof(*set));
    for (size_t row = 0; row < count; row++)
        set[row] = suspects[row] && snapshot->threads.data[row].second_look == LOOK_STOOD_STILL;
    mutual_waits_narrow(snapshot, set);
    drop_illusions(judgement, suspects, set);
    proof_narrow(judgement, set);
    for (size_t row = 0; row < count; row++)
        judgement->threads.data[row].is_stuck = set[row];
}

// Of several holders, one that is not the thread itself tells more.
static struct judged_thread *next_in_cycle(const struct judgement *judgement,
                                           const struct judged_thread *thread)
{
    struct judged_thread *next = NULL;
    vec_each(holder, &thread->wait.holders)
        if (!next || next == thread)
            next = judgement_thread(judgement, holder->tid);
    return next;
}

static void add_abandoned(struct judgement *judgement, struct judged_thread *thread)
{
    thread->is_deadlocked = true;
    vec_each(known, &judgement->deadlocks) {
        const struct judged_thread *other = known->threads.data[0];
        if (known->form == DEADLOCK_ABANDONED && other->process == thread->process &&
            other->wait.futex.address == thread->wait.futex.address) {
            vec_push(&known->threads, thread);
            return;
        }
    }
    struct deadlock abandoned = {.form = DEADLOCK_ABANDONED};
    vec_push(&abandoned.threads, thread);
    vec_push(&judgement->deadlocks, abandoned);
}

// The mutex that it wanted is unknown, so any thread that waits for it through priority-inheritance
// mutexes alone may be of the cycle that the kernel found.
static void add_refused(struct judgement *judgement, struct judged_thread *refused)
{
    struct deadlock deadlock = {.form = DEADLOCK_REFUSED};
    refused->is_deadlocked = true;
    vec_push(&deadlock.threads, refused);
    for (size_t i = 0; i < deadlock.threads.len; i++)
        vec_each(thread, &judgement->threads)
            if (thread->is_stuck && thread->wait.inherits_priority &&
                next_in_cycle(judgement, thread) == deadlock.threads.data[i]) {
                thread->is_deadlocked = true;
                vec_push(&deadlock.threads, thread);
            }
    vec_push(&judgement->deadlocks, deadlock);
}

// The cycle is listed from its lowest tid.
static void add_cycle(struct judgement *judgement, struct judged_thread *member)
{
    struct judged_thread *lowest = member, *at;
    for (at = member; !at->is_deadlocked; at = next_in_cycle(judgement, at)) {
        at->is_deadlocked = true;
        lowest = at->seen->tid < lowest->seen->tid ? at : lowest;
    }
    struct deadlock cycle = {.form = DEADLOCK_CYCLE};
    for (at = lowest; at != lowest || !cycle.threads.len; at = next_in_cycle(judgement, at)) {
        vec_push(&cycle.threads, at);
        cycle.is_likely |= at->wait.is_inferred;
    }
    vec_each(thread, &cycle.threads)
        judgement_thread(judgement, (*thread)->seen->tid)->is_only_likely = cycle.is_likely;
    vec_push(&judgement->deadlocks, cycle);
}

void deadlocks_prove(struct judgement *judgement)
{
    mark_stuck(judgement);
    // A walk that comes back to its own track has found a cycle that no earlier walk did.
    CLEANUP(int_map_deinit) struct int_map reached_from = {0};
    vec_each(start, &judgement->threads) {
        if (!start->is_stuck)
            continue;
        if (start->wait.owner_is_gone)
            add_abandoned(judgement, start);
        if (start->wait.is_refused)
            add_refused(judgement, start);
        struct judged_thread *at = start;
        for (; at && !int_map_get(&reached_from, at->seen->tid); at = next_in_cycle(judgement, at))
            int_map_set(&reached_from, at->seen->tid, start->seen->tid);
        if (at && int_map_get(&reached_from, at->seen->tid) == (uint64_t)start->seen->tid)
            add_cycle(judgement, at);
    }
    vec_each(thread, &judgement->threads)
        judgement->stuck_behind += thread->is_stuck && !thread->is_deadlocked;
}
