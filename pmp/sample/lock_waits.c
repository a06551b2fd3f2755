#include "pmp/sample/lock_waits.h"

#include "pmp/runtime/glibc_lock.h"
#include "pmp/runtime/waits.h"
#include "pmp/sample/outside_waits.h"

#include <linux/futex.h>

static struct lock_reading ask_language(struct sampled_thread *thread, bool is_quick)
{
    struct sampling *sampling = thread->group->sampling;
    const struct thread_wait *wait = &thread->wait;
    const struct languages *languages = &thread->group->program.languages;
    if (!languages_explain_locks(languages))
        return (struct lock_reading){0};
    bool is_known = wait->lock.family == LOCK_OF_LANGUAGE;
    struct lock_question question = {thread_stack_inner_tid(&thread->stack),
                                     wait->call.call.arguments[0],
                                     wait->call.sp,
                                     .reading = (uint64_t)clock_now_ns(),
                                     .is_quick = is_quick,
                                     .known_addr = is_known ? wait->facts.address : 0,
                                     .likely_owner = is_known ? wait->lock.inner_owner : 0};
    const struct runtime *runtime;
    peek_start(&sampling->wait_tools.memory, &thread->stack.live.target);
    struct language_lock lock =
        languages_explain_lock(languages, &sampling->wait_tools.memory, question, &runtime);
    // Conditions are made of locks that nobody holds, and so only a stack can tell of those.
    bool is_sure = lock.words && (lock.inner_owner || !lock.is_inferred);
    return (struct lock_reading){.family = lock.words ? LOCK_OF_LANGUAGE : LOCK_UNKNOWN,
                                 .noun = is_sure ? lock.words->label : NULL,
                                 .address = lock.addr,
                                 .inner_owner = lock.inner_owner,
                                 .is_inferred = lock.is_inferred,
                                 .needs_search = lock.needs_search};
}

// A condition's futex is new or counts up, so it is seldom worth naming.
static bool may_be_lock(const struct syscall *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return (uint32_t)call->arguments[2] || operation != FUTEX_WAIT_BITSET;
}

static struct lock_reading ask_glibc(struct sampled_thread *thread)
{
    const struct syscall *call = &thread->wait.call.call;
    if (!may_be_lock(call))
        return (struct lock_reading){0};
    struct glibc_lock lock = glibc_lock_read(&thread->stack.live.target, call);
    return (struct lock_reading){.family = lock.kind || lock.is_changing_hands ? LOCK_OF_GLIBC
                                                                               : LOCK_UNKNOWN,
                                 .noun = lock.kind ? futex_use_noun(lock.kind) : NULL,
                                 .address = lock.address,
                                 .inner_owner = lock.inner_tid,
                                 .is_shared = lock.is_shared};
}

static struct lock_reading read_lock(struct sampled_thread *thread)
{
    struct lock_reading by_language = {0};
    if (thread->wait.lock.family != LOCK_OF_GLIBC)
        by_language = ask_language(thread, true);
    if (by_language.family || thread->wait.lock.family == LOCK_OF_LANGUAGE)
        return by_language;
    struct lock_reading by_glibc = ask_glibc(thread);
    by_glibc.needs_search = by_language.needs_search && !by_glibc.family;
    return by_glibc;
}

static void remember(struct process_waits *waits, struct int_map *map, uint64_t key,
                     struct lock_reading reading)
{
    vec_push(&waits->readings, reading);
    int_map_set(map, key, waits->readings.len);
    if (reading.family && !int_map_get(map, reading.address))
        int_map_set(map, reading.address, waits->readings.len);
}

// The waiters of one lock share a reading.
static struct lock_reading read_once(struct sampled_thread *thread, struct int_map *map)
{
    struct process_waits *waits = &thread->group->waits;
    const struct thread_wait *wait = &thread->wait;
    uint64_t key = wait->lock.family ? wait->facts.address : wait->call.call.arguments[0];
    if (int_map_get(map, key))
        return waits->readings.data[int_map_get(map, key) - 1];
    struct lock_reading reading = read_lock(thread);
    if (reading.family)
        remember(waits, map, key, reading);
    return reading;
}

static void adopt(struct thread_wait *wait, struct lock_reading reading)
{
    struct wait_facts *facts = &wait->facts;
    wait->lock.needs_search = reading.needs_search;
    wait->lock.inner_owner = reading.inner_owner;
    if (wait->lock.family && !reading.noun)
        return;
    wait->is_told &= facts->address == reading.address && facts->noun == reading.noun;
    wait->lock.located_ns = facts->address == reading.address ? wait->lock.located_ns : 0;
    wait->lock.family = reading.family;
    wait->lock.is_shared = reading.is_shared;
    facts->address = reading.address;
    facts->noun = reading.noun;
    facts->is_inferred = reading.is_inferred && reading.noun;
    facts->kind =
        reading.family == LOCK_OF_LANGUAGE && reading.noun ? AWAITS_LOCK : AWAITS_UNCHECKED;
}

static bool shows_other_wait(const struct stack *stack)
{
    vec_each(frame, &stack->frames)
        if (frame->named)
            return runtime_waits_for_no_lock_in(frame->runtime, frame->named->function);
    return false;
}

// A language's thread has one futex for all its waits, so each may be for another lock.
void lock_waits_begin(struct sampled_thread *thread, const struct stack *stack)
{
    struct thread_wait *wait = &thread->wait;
    wait->lock.family = wait->facts.is_inferred ? wait->lock.family : LOCK_UNKNOWN;
    adopt(wait, read_once(thread, &thread->group->waits.first_readings));
    if (wait->lock.needs_search && stack && shows_other_wait(stack))
        wait->lock.needs_search = false;
    wait->follower = wait->lock.family || wait->lock.needs_search ? FOLLOW_LOCK : FOLLOW_NONE;
    if (!wait->follower)
        thread_wait_set_holder(wait, 0, 0, NULL);
}

// An object may be freed once it is no longer among the mappings.
void lock_waits_locate(struct sampled_thread *thread)
{
    struct thread_wait *wait = &thread->wait;
    struct address_space *space = &thread->group->program.space;
    if (wait->lock.located_ns == space->read_ns && !space->has_gaps)
        return;
    wait->lock.located_ns = space->read_ns;
    wait->facts.module_offset = 0;
    wait->facts.module =
        wait->lock.family == LOCK_OF_LANGUAGE
            ? NULL
            : address_space_locate(space, wait->facts.address, &wait->facts.module_offset);
}

void lock_waits_begin_tick(struct thread_group *group)
{
    struct process_waits *waits = &group->waits;
    if (!waits->readings.len)
        return;
    waits->readings.len = 0;
    int_map_deinit(&waits->first_readings);
    int_map_deinit(&waits->last_readings);
}

// It takes long, so it is made before the looks, when no thread is about to be held. One that finds
// no owner is made again after ten times as long, and given up after some seconds.
static void search(struct sampled_thread *thread)
{
    const int64_t longest_ns = NS_PER_S;
    struct sampling *sampling = thread->group->sampling;
    struct process_waits *waits = &thread->group->waits;
    struct thread_wait *wait = &thread->wait;
    int64_t start_ns = clock_now_ns(), age_ns = sampling->now_ns - wait->since_ns;
    if (start_ns < wait->next_try_ns ||
        start_ns < time_budget_opens_ns(&sampling->wait_tools.budget))
        return;
    struct lock_reading reading = ask_language(thread, false);
    time_budget_spend(&sampling->wait_tools.budget, clock_now_ns() - start_ns, start_ns);
    adopt(wait, reading);
    if (reading.family)
        remember(waits, &waits->first_readings, reading.address, reading);
    if (reading.inner_owner)
        wait->since_ns = sampling->now_ns;
    else
        wait->next_try_ns = age_ns > longest_ns ? INT64_MAX : start_ns + 10 * age_ns;
    wait->lock.needs_search = !reading.inner_owner;
}

void lock_waits_read_before(struct sampled_thread *thread)
{
    struct thread_wait *wait = &thread->wait;
    if (wait->lock.family &&
        (wait->lock.inner_owner || !wait->lock.needs_search ||
         int_map_get(&thread->group->waits.first_readings, wait->facts.address)))
        adopt(wait, read_once(thread, &thread->group->waits.first_readings));
    if (wait->lock.needs_search)
        search(thread);
}

void lock_waits_read_after(struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
    struct thread_wait *wait = &thread->wait;
    if (wait->lock.needs_search) {
        thread_wait_set_holder(wait, 0, 0, NULL);
        wait->follower = wait->next_try_ns == INT64_MAX ? FOLLOW_NONE : FOLLOW_LOCK;
        return;
    }
    pid_t before = wait->lock.inner_owner;
    adopt(wait, read_once(thread, &group->waits.last_readings));
    pid_t owner = before == wait->lock.inner_owner ? before : 0;
    pid_t tid = owner ? (pid_t)int_map_get(&group->waits.tid_by_inner, owner) : 0;
    // A thread that has just been given a language's lock may still be seen to wait for it.
    if (tid == thread->files.tid && wait->lock.family == LOCK_OF_LANGUAGE &&
        wait->since_ns == group->sampling->now_ns)
        tid = 0;
    if (tid || !owner || !wait->lock.is_shared)
        thread_wait_set_holder(wait, tid ? group->pid : 0, tid, NULL);
    else
        outside_waits_follow_owner(thread, owner);
}
