#include "pmp/hang/judge/groups.h"

#include "collapse/analysis/plumbing.h"
#include "pmp/hang/judge/housekeeping.h"
#include "pmp/hang/program_frames.h"

#include <string.h>

enum { DEEP_IN_WORK = 4 };

static uint64_t group_key(const struct profile *profile, const struct judged_thread *thread)
{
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
                        thread->lock_waiters > 0,
                        hash_bytes(thread->process->name, strlen(thread->process->name))};
    return hash_bytes(parts, sizeof(parts));
}

static enum evidence evidence_of(const struct judged_thread *thread)
{
    const struct wait *wait = &thread->wait;
    bool is_lock = wait_is_for_lock(wait);
    if (thread->is_deadlocked)
        return EVIDENCE_DEADLOCK;
    if (thread->lock_waiters)
        return EVIDENCE_HOLDS_LOCK;
    if (thread->seen->state == STATE_DISK && !thread->process->is_frozen)
        return EVIDENCE_DISK;
    if (is_lock && (wait->holders.len || wait->owner_is_gone))
        return EVIDENCE_AWAITS_LOCK;
    if (is_lock || wait->direction == TO_WRITE || wait->kind == WAITS_FIFO_OPEN ||
        wait->kind == WAITS_CONNECT || thread->activity == ACTIVITY_SPINNING)
        return EVIDENCE_OBSTRUCTED;
    return thread->activity == ACTIVITY_WORKING ? EVIDENCE_WORKS : EVIDENCE_NONE;
}

typedef VEC(string_id) call_path;

// The program's own functions, from the root.
static call_path path_of(const struct profile *profile, stack_id stack)
{
    call_path path = {0};
    for (; stack; stack = profile_parent(profile, stack))
        if (stack_is_programs(profile, stack))
            vec_push(&path, profile_leaf(profile, stack)->name);
    for (size_t i = 0; i < path.len / 2; i++) {
        string_id inner = path.data[i];
        path.data[i] = path.data[path.len - 1 - i];
        path.data[path.len - 1 - i] = inner;
    }
    return path;
}

// Threads that start in the same function are siblings. The shallowest of them show where such a
// thread rests, and the calls that another has made since their paths parted are unfinished work.
static size_t depth_in_work(const call_path *paths, size_t count, const call_path *own)
{
    const call_path *resting = NULL;
    for (const call_path *other = paths; own->len && other < paths + count; other++)
        if (other != own && other->len && other->data[0] == own->data[0] &&
            (!resting || other->len < resting->len))
            resting = other;
    if (!resting)
        return own->len;
    size_t shared = 0;
    while (shared < own->len && shared < resting->len && own->data[shared] == resting->data[shared])
        shared++;
    return own->len < resting->len ? 0 : own->len - shared + (own->len > resting->len);
}

static void score_groups(struct judgement *judgement)
{
    CLEANUP(vec_deinit) VEC(call_path) paths = {0};
    vec_each(group, &judgement->groups)
        vec_push(&paths,
                 path_of(judgement->snapshot->profile, group->threads.data[0]->seen->stack));
    for (size_t i = 0; i < paths.len; i++) {
        struct thread_group *group = &judgement->groups.data[i];
        const struct wait *wait = &group->threads.data[0]->wait;
        size_t depth = depth_in_work(paths.data, paths.len, &paths.data[i]);
        group->is_in_work = depth >= DEEP_IN_WORK && !wait_traits[wait->kind].is_restful;
        // A join only points at another group, which says more.
        group->score = wait->kind == WAITS_JOIN             ? 0
                       : wait_traits[wait->kind].is_restful ? 1 + depth
                                                            : 1 + 2 * depth;
    }
    vec_each(path, &paths)
        vec_deinit(path);
}

static int compare_groups(const void *left, const void *right)
{
    const struct thread_group *a = left, *b = right;
    return COMPARE(a->keeps_house, b->keeps_house) ?:
 COMPARE(b->evidence, a->evidence)        ?:
           COMPARE(b->score, a->score)              ?:
           COMPARE(b->threads.len, a->threads.len)  ?:
           COMPARE(a->threads.data[0]->seen->tid, b->threads.data[0]->seen->tid);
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
        uint64_t key = group_key(judgement->snapshot->profile, thread);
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
    score_groups(judgement);
    vec_sort(&judgement->groups, compare_groups);
}
