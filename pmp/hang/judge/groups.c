#include "pmp/hang/judge/groups.h"

#include "collapse/analysis/plumbing.h"
#include "pmp/hang/judge/distance.h"
#include "pmp/hang/judge/housekeeping.h"
#include "pmp/hang/program_frames.h"

#include <string.h>

// A title may say what a process does, but its numbers only tell it from its like.
static uint64_t title_key(const struct snapshot *snapshot, const struct snapshot_process *process)
{
    uint64_t key = hash_bytes(process->name, strlen(process->name));
    for (const char *at = snapshot_text(snapshot, process->command); *at; at++)
        key = *at >= '0' && *at <= '9' ? key : hash_u64(key + (uint8_t)*at);
    return key;
}

static uint64_t group_key(const struct snapshot *snapshot, const struct judged_thread *thread)
{
    const struct profile *profile = snapshot->profile;
    // Threads that spin in one loop are caught at different instructions of it.
    stack_id stack = thread->seen->stack;
    string_id loop = 0;
    if (thread->activity == ACTIVITY_SPINNING) {
        stack = stack_real_frame(profile, stack_outside_plumbing(profile, stack));
        loop = profile_leaf(profile, stack)->name;
        stack = profile_parent(profile, stack);
    }
    uint64_t parts[] = {stack,
                        loop,
                        thread->wait.kind,
                        thread->wait.is_timed,
                        thread->seen->state,
                        thread->seen->blocked.call.number,
                        thread->is_deadlocked,
                        thread->has_crashed,
                        thread->seen->movement,
                        thread->lock_waiters > 0,
                        title_key(snapshot, thread->process)};
    return hash_bytes(parts, sizeof(parts));
}

static enum evidence evidence_of(const struct judged_thread *thread)
{
    const struct wait *wait = &thread->wait;
    bool is_lock = wait_is_for_lock(wait);
    if (thread->has_crashed && !wait->kind)
        return EVIDENCE_CRASH;
    if (thread->is_deadlocked)
        return EVIDENCE_DEADLOCK;
    if (thread->lock_waiters)
        return EVIDENCE_HOLDS_LOCK;
    if (thread->seen->state == STATE_DISK && !thread->process->is_frozen)
        return EVIDENCE_DISK;
    if (is_lock && (wait->holders.len || wait->owner_is_gone))
        return EVIDENCE_AWAITS_LOCK;
    if (is_lock || wait_is_held_up_by_peer(wait) || thread->activity == ACTIVITY_SPINNING)
        return EVIDENCE_OBSTRUCTED;
    return thread->activity == ACTIVITY_WORKING ? EVIDENCE_WORKS : EVIDENCE_NONE;
}

static int compare_groups(const void *left, const void *right)
{
    const struct thread_group *a = left, *b = right;
    const struct judged_thread *of_a = a->threads.data[0], *of_b = b->threads.data[0];
    int order = COMPARE(of_b->has_crashed, of_a->has_crashed)
                    ?: COMPARE(a->keeps_house, b->keeps_house)
                    ?: COMPARE(b->evidence, a->evidence);
    return order ?: COMPARE(b->score, a->score)
                 ?: COMPARE(b->threads.len, a->threads.len)
                 ?: COMPARE(of_a->seen->tid, of_b->seen->tid);
}

static void count_lock_waiters(struct judgement *judgement)
{
    vec_each(thread, &judgement->threads) {
        vec_each(holder, &thread->wait.holders) {
            struct judged_thread *owner = judgement_thread(judgement, holder->tid);
            if (owner && wait_is_for_lock(&thread->wait))
                owner->lock_waiters++;
        }
    }
}

void groups_make(struct judgement *judgement)
{
    count_lock_waiters(judgement);
    CLEANUP(int_map_deinit) struct int_map row_by_key = {0};
    vec_each(thread, &judgement->threads) {
        if (!thread->seen->is_shown)
            continue;
        uint64_t key = group_key(judgement->snapshot, thread);
        if (!int_map_get(&row_by_key, key)) {
            vec_push(&judgement->groups, (struct thread_group){0});
            int_map_set(&row_by_key, key, judgement->groups.len);
        }
        struct thread_group *group = &judgement->groups.data[int_map_get(&row_by_key, key) - 1];
        enum evidence evidence = evidence_of(thread);
        vec_push(&group->threads, thread);
        group->activity = thread->activity > group->activity ? thread->activity : group->activity;
        group->evidence = evidence > group->evidence ? evidence : group->evidence;
    }
    vec_each(group, &judgement->groups)
        group->keeps_house =
            group->evidence <= EVIDENCE_OBSTRUCTED &&
            thread_keeps_house(judgement->snapshot->profile, group->threads.data[0]->seen);
    groups_measure_distances(judgement);
    vec_sort(&judgement->groups, compare_groups);
}
