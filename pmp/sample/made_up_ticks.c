#include "pmp/sample/made_up_ticks.h"

#include "pmp/sample/lockout.h"
#include "pmp/sample/look.h"

bool made_up_ticks_have_cause(struct sampled_process *process)
{
    enum running_part unused;
    vec_each(member, &process->threads)
        if (lockout_was_spent_in_call(&(*member)->thread, &unused))
            return true;
    return false;
}

// Its last look may have come after the lockout.
static bool has_slept_throughout(struct process_thread *member)
{
    struct sampled_thread *thread = &member->thread;
    return thread_is_proven_blocked(&thread->known) &&
           member->idle.last_ran_ns != thread->group->sampling->now_ns && look_is_needless(thread);
}

static void set_out_of_sight(struct process_thread *member, bool is_out_of_sight)
{
    const struct sampled_thread *thread = &member->thread;
    if (member->is_out_of_sight != is_out_of_sight)
        OBSERVER_CALL(thread->group->sampling->observer, lose_sight, thread->stack.account,
                      is_out_of_sight);
    member->is_out_of_sight = is_out_of_sight;
}

void made_up_ticks_take(struct sampled_process *process)
{
    const struct observer *observer = process->group.sampling->observer;
    bool is_cause = lockout_end_ns(&process->group);
    vec_each(member, &process->threads) {
        struct sampled_thread *thread = &(*member)->thread;
        enum running_part part;
        if (is_cause && lockout_was_spent_in_call(thread, &part))
            OBSERVER_CALL(observer, restate, thread->stack.account, STATE_RUNNING, part);
        else if (!process->is_in_lockout)
            set_out_of_sight(*member, !has_slept_throughout(*member));
    }
    process->is_in_lockout = true;
}

void made_up_ticks_end(struct sampled_process *process)
{
    process->group.locked_out_ns = lockout_end_ns(&process->group) ?: process->group.locked_out_ns;
    if (!process->is_in_lockout)
        return;
    process->is_in_lockout = false;
    vec_each(member, &process->threads)
        set_out_of_sight(*member, false);
}
