#include "pmp/sample/waits.h"

#include "pmp/proc/freezer.h"
#include "pmp/sample/lock_waits.h"
#include "pmp/sample/outside_waits.h"

static void set_listed(struct sampled_thread *thread, bool is_listed)
{
    struct thread_wait *wait = &thread->wait;
    struct process_waits *waits = &thread->group->waits;
    if (wait->thread && !is_listed)
        TAILQ_REMOVE(&waits->followed, wait, link);
    if (!wait->thread && is_listed)
        TAILQ_INSERT_TAIL(&waits->followed, wait, link);
    wait->thread = is_listed ? thread : NULL;
}

static bool is_waiting(const struct sampled_thread *thread)
{
    return state_is_waiting(thread->known.state);
}

void waits_tell(struct sampled_thread *thread)
{
    static const struct wait_facts frozen = {"frozen", .kind = AWAITS_THAW};
    struct thread_wait *wait = &thread->wait;
    if (wait->is_told)
        return;
    wait->is_told = true;
    if (wait->facts.address)
        lock_waits_locate(thread);
    OBSERVER_CALL(thread->group->sampling->observer, await, thread->stack.account,
                  thread->group->waits.is_frozen ? &frozen : &wait->facts);
}

// The other arguments are timeouts, buffers and the futex's value, which change from try to try.
static bool is_same_wait(const struct proc_syscall *a, const struct proc_syscall *b)
{
    return a->pc == b->pc && a->sp == b->sp && a->call.number == b->call.number &&
           a->call.arguments[0] == b->call.arguments[0];
}

void waits_note_look(struct sampled_thread *thread, const struct proc_syscall *call,
                     const struct stack *stack)
{
    struct sampling *sampling = thread->group->sampling;
    struct thread_wait *wait = &thread->wait;
    if (!sampling->wait_tools.reads_objects)
        return;
    if (!is_waiting(thread) || !thread->known.has_stack)
        return set_listed(thread, false);
    if (!is_same_wait(call, &wait->call)) {
        set_listed(thread, false);
        thread_wait_deinit(wait);
        wait->since_ns = sampling->now_ns;
    }
    wait->call = *call;
    wait->is_told = false;
    if (!call->is_running && syscall_kind(call->call.number) == SYSCALL_FUTEX)
        lock_waits_begin(thread, stack);
    else if (!call->is_running)
        outside_waits_begin(thread);
    set_listed(thread, wait->follower && sampling->wait_tools.reads_holders);
    if (!wait->thread)
        waits_tell(thread);
}

void waits_begin_tick(struct thread_group *group)
{
    struct process_waits *waits = &group->waits;
    waits->had_run = waits->has_run;
    waits->has_run = false;
    lock_waits_begin_tick(group);
    for (struct thread_wait *wait = TAILQ_FIRST(&waits->followed); wait;
         wait = TAILQ_NEXT(wait, link))
        if (wait->follower == FOLLOW_LOCK && is_waiting(wait->thread))
            lock_waits_read_before(wait->thread);
}

void waits_end_tick(struct thread_group *group)
{
    // An answer may lead to a look, which changes the list.
    CLEANUP(vec_deinit) VEC(struct sampled_thread *) threads = {0};
    for (struct thread_wait *wait = TAILQ_FIRST(&group->waits.followed); wait;
         wait = TAILQ_NEXT(wait, link))
        vec_push(&threads, wait->thread);
    vec_each(each, &threads) {
        struct sampled_thread *thread = *each;
        sampling_release_stopped(group->sampling);
        if (!thread->wait.thread || !is_waiting(thread))
            continue;
        if (thread->wait.follower == FOLLOW_LOCK)
            lock_waits_read_after(thread);
        else
            outside_waits_follow(thread);
        waits_tell(thread);
        set_listed(thread, thread->wait.follower);
    }
}

// Freezing wakes each thread for a moment, except under version 1 from Linux 6.1 on.
bool waits_follow_freezer(struct thread_group *group)
{
    struct process_waits *waits = &group->waits;
    int64_t now_ns = group->sampling->now_ns;
    bool is_due =
        waits->is_frozen ||
        (!waits->has_run && (waits->had_run || now_ns - waits->freezer_read_ns > NS_PER_S));
    if (!group->sampling->wait_tools.reads_holders || !is_due)
        return false;
    waits->freezer_read_ns = now_ns;
    bool was_frozen = waits->is_frozen;
    waits->is_frozen = freezer_holds(group->pid);
    return waits->is_frozen != was_frozen;
}
