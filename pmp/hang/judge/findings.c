#include "pmp/hang/judge/findings.h"

#include "pmp/hang/judge/chain.h"
#include "pmp/hang/judge/housekeeping.h"
#include "pmp/hang/program_frames.h"

enum { FAR_FOR_INPUT = 8 };

struct chooser {
    struct judgement *judgement;
    struct int_map covered; // by tid
};

static bool is_covered(const struct chooser *chooser, const struct judged_thread *thread)
{
    bool is_told_as_crash = thread->has_crashed && !thread->wait.kind;
    return thread->is_stuck || is_told_as_crash || thread->seen->state == STATE_UNKNOWN ||
           int_map_get(&chooser->covered, thread->seen->tid);
}

static size_t room_used(const struct judgement *judgement)
{
    size_t deadlocks = judgement->deadlocks.len;
    return (deadlocks < VERDICT_ROOM ? deadlocks : VERDICT_ROOM) + judgement->findings.len;
}

static string_id head_name(const struct profile *profile, const struct judged_thread *thread)
{
    return profile_leaf(profile, stack_head(profile, thread->seen->stack))->name;
}

static string_id caller_name(const struct profile *profile, const struct judged_thread *thread)
{
    stack_id head = stack_head(profile, thread->seen->stack);
    return profile_leaf(profile, profile_parent(profile, head))->name;
}

static bool wait_alike(const struct profile *profile, const struct judged_thread *lead,
                       const struct judged_thread *other)
{
    const struct wait *a = &lead->wait, *b = &other->wait;
    if (wait_is_for_lock(a) && a->futex.address && lead->process == other->process &&
        a->futex.address == b->futex.address)
        return true;
    if (a->holders.len || b->holders.len)
        return threads_share_wait(lead, other);
    // Idle threads and stuck ones may well share a function that waits.
    bool may_be_idle = a->kind && !wait_is_for_lock(a);
    return a->kind == b->kind && lead->seen->state == other->seen->state &&
           (a->direction == TO_WRITE) == (b->direction == TO_WRITE) &&
           a->owner_is_gone == b->owner_is_gone &&
           (lead->activity == ACTIVITY_SPINNING) == (other->activity == ACTIVITY_SPINNING) &&
           head_name(profile, lead) == head_name(profile, other) &&
           (!may_be_idle || caller_name(profile, lead) == caller_name(profile, other));
}

// Idle threads and stuck ones may even share their callers, but are not as far from rest.
static bool are_as_far(const struct chooser *chooser, const struct judged_thread *lead,
                       const struct thread_group *other)
{
    if (!wait_traits[lead->wait.kind].is_restful || lead->wait.holders.len)
        return true;
    vec_each(group, &chooser->judgement->groups)
        vec_each(thread, &group->threads)
            if (*thread == lead)
                return group->distance <= 2 * other->distance + 1 &&
                       other->distance <= 2 * group->distance + 1;
    return true;
}

// One of the largest group among them comes first.
static judged_list collect_alike(const struct chooser *chooser, const struct judged_thread *lead)
{
    judged_list alike = {0};
    size_t largest = 0;
    vec_each(group, &chooser->judgement->groups) {
        size_t start = alike.len;
        bool is_as_far = are_as_far(chooser, lead, group);
        vec_each(thread, &group->threads)
            if (is_as_far && !is_covered(chooser, *thread) &&
                wait_alike(chooser->judgement->snapshot->profile, lead, *thread))
                vec_push(&alike, *thread);
        if (alike.len > start + largest) {
            largest = alike.len - start;
            const struct judged_thread *first = alike.data[0];
            alike.data[0] = alike.data[start];
            alike.data[start] = first;
        }
    }
    return alike;
}

static void compare_with_example(const struct profile *profile, struct finding *finding)
{
    const struct judged_thread *example = finding->example;
    CLEANUP(int_map_deinit) struct int_map objects = {0};
    bool changes_hands = false;
    finding->has_one_place = finding->is_idle_pool = true;
    vec_each(at, &finding->threads) {
        const struct judged_thread *thread = *at;
        // A thread that waits for a language's lock may wake only to look at it again.
        bool has_only_woken =
            thread->wait.is_over && thread->wait.futex.words && !thread->lock_waiters;
        changes_hands |= !has_only_woken &&
                         (thread->wait.is_over ||
                          (example->wait.holders.len && !threads_share_wait(example, thread)));
        finding->has_one_place &= head_name(profile, thread) == head_name(profile, example);
        finding->is_idle_pool &= thread_awaits_work(profile, thread);
        int_map_set(&objects, wait_object_key(&thread->wait, thread->seen->blocked.call.number),
                    true);
    }
    finding->is_contention = changes_hands && wait_is_for_lock(&example->wait);
    finding->objects = objects.count;
}

// Of the thread and all that are like it, unless they are covered already.
static void add_finding(struct chooser *chooser, const struct judged_thread *lead)
{
    struct finding finding = {.threads = collect_alike(chooser, lead)};
    if (!finding.threads.len)
        return;
    finding.example = finding.threads.data[0];
    vec_each(thread, &finding.threads) {
        int_map_set(&chooser->covered, (*thread)->seen->tid, true);
        if (!finding.example->wait.holders.len && (*thread)->wait.holders.len)
            finding.example = *thread;
    }
    compare_with_example(chooser->judgement->snapshot->profile, &finding);
    finding.chain = chain_follow(chooser->judgement, finding.example);
    vec_each(link, &finding.chain.links)
        int_map_set(&chooser->covered, link->tid, true);
    vec_push(&chooser->judgement->findings, finding);
}

static void add_groups(struct chooser *chooser, enum evidence least, enum evidence most,
                       size_t room)
{
    vec_each(group, &chooser->judgement->groups)
        vec_each(thread, &group->threads)
            if (!group->keeps_house && group->evidence >= least && group->evidence <= most &&
                room_used(chooser->judgement) < room && !is_covered(chooser, *thread))
                add_finding(chooser, *thread);
}

// Trouble or work elsewhere must not hide the threads that are deepest in a wait.
static void add_deep_waits(struct chooser *chooser, const struct thread_group *deepest)
{
    if (deepest->is_in_work || (deepest->has_rest && deepest->distance >= FAR_FOR_INPUT))
        add_finding(chooser, deepest->threads.data[0]);
    const struct judgement *judgement = chooser->judgement;
    for (const struct thread_group *next = deepest; next <= vec_last(&judgement->groups); next++)
        if (next->is_in_work && !next->keeps_house && next->threads.len > 1 &&
            room_used(judgement) < VERDICT_ROOM - 1)
            add_finding(chooser, next->threads.data[0]);
}

// Among shallow waits, a lone helper thread says less than the main one.
static void add_when_nothing_stands_out(struct chooser *chooser, const struct thread_group *deepest)
{
    const struct judged_thread *main_thread = NULL;
    vec_each(thread, &chooser->judgement->threads)
        if (!main_thread && thread->seen->is_shown && thread->seen->tid == thread->seen->pid &&
            thread->wait.kind != WAITS_JOIN &&
            !thread_keeps_house(chooser->judgement->snapshot->profile, thread->seen))
            main_thread = thread;
    if (!main_thread || deepest->threads.len > 1 || deepest->has_rest)
        add_finding(chooser, deepest->threads.data[0]);
    if (main_thread)
        add_finding(chooser, main_thread);
}

static bool awaits_held_up_child(const struct judgement *judgement, const struct wait *wait)
{
    vec_each(holder, &wait->holders) {
        const struct judged_thread *child = judgement_thread(judgement, holder->tid);
        if (wait->kind == WAITS_CHILD && child && !child->seen->is_shown &&
            wait_is_held_up_by_peer(&child->wait))
            return true;
    }
    return false;
}

// These may be the cause, but may be normal too, so they take nothing else's place.
static bool is_worth_adding(const struct judgement *judgement, const struct thread_group *group,
                            bool has_trouble)
{
    const struct judged_thread *thread = group->threads.data[0];
    // Such as a busy collector, or a log that nobody reads.
    if (group->keeps_house)
        return wait_is_held_up_by_peer(&thread->wait) ||
               (group->activity >= ACTIVITY_SPINNING && thread->seen->state == STATE_RUNNING &&
                room_used(judgement));
    return awaits_held_up_child(judgement, &thread->wait) ||
           (judgement->totals.is_closed && !has_trouble &&
            !thread_awaits_work(judgement->snapshot->profile, thread));
}

void findings_choose(struct judgement *judgement)
{
    struct chooser chooser = {.judgement = judgement};
    // Waiters come first, since their chains lead to the holders.
    add_groups(&chooser, EVIDENCE_AWAITS_LOCK, EVIDENCE_AWAITS_LOCK, VERDICT_ROOM);
    add_groups(&chooser, EVIDENCE_OBSTRUCTED, EVIDENCE_HOLDS_LOCK, VERDICT_ROOM);
    bool has_trouble = false;
    const struct thread_group *deepest = NULL;
    vec_each(group, &judgement->groups) {
        if (group->keeps_house)
            continue;
        has_trouble |= group->evidence >= EVIDENCE_OBSTRUCTED;
        if (!deepest && group->evidence == EVIDENCE_NONE)
            deepest = group;
    }
    if (deepest)
        add_deep_waits(&chooser, deepest);
    if (!has_trouble) {
        enum { MOST_WORKING = 2 };
        size_t before = room_used(judgement);
        add_groups(&chooser, EVIDENCE_WORKS, EVIDENCE_WORKS, before + MOST_WORKING);
        if (deepest && !deepest->is_in_work && room_used(judgement) == before &&
            !judgement->task_findings && !judgement->long_mailboxes)
            add_when_nothing_stands_out(&chooser, deepest);
    }
    vec_each(group, &judgement->groups)
        if (room_used(judgement) < VERDICT_ROOM && is_worth_adding(judgement, group, has_trouble))
            add_finding(&chooser, group->threads.data[0]);
    int_map_deinit(&chooser.covered);
}
