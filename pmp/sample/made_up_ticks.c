#include "pmp/sample/made_up_ticks.h"

#include "collapse/base/clock.h"
#include "pmp/sample/lockout.h"

#include <sys/param.h>

bool made_up_ticks_have_cause(struct sampled_process *process)
{
    enum running_part unused;
    vec_each(member, &process->threads) {
        if (lockout_was_spent_in_call(&(*member)->thread, &unused)) {
            process->group.locker_tid = (*member)->thread.files.tid;
            return process->is_cause = true;
        }
    }
    return false;
}

// Its look on the last tick may have come after the lockout, so this goes by the one before.
static void account_for(struct process_thread *member)
{
    struct sampled_thread *thread = &member->thread;
    const struct sampling *sampling = thread->group->sampling;
    struct share_point then = thread->shares.last.at_ns == sampling->now_ns
                                  ? thread->shares.previous
                                  : thread->shares.last;
    struct proc_schedstat now;
    bool is_known = then.at_ns && thread_files_read_schedstat(&thread->files, &now);
    member->is_out_of_sight = !is_known || !thread_is_proven_blocked(&thread->known) ||
                              !proc_schedstat_equal(then.schedstat, now);
    // One that had no look on the tick before was at rest then.
    int64_t since_ns = MAX(then.at_ns, sampling->now_ns - 2 * sampling->interval_ns);
    double span_ns = (double)(clock_now_ns() - since_ns);
    member->cpu_share = is_known ? (double)(now.run_ns - then.schedstat.run_ns) / span_ns : 0;
    member->queued_share = is_known ? (double)(now.wait_ns - then.schedstat.wait_ns) / span_ns : 0;
}

static enum sight draw_sight(const struct process_thread *member)
{
    double drawn = (double)(hash_u64(clock_now_ns()) >> 32) / (double)UINT32_MAX;
    if (drawn < member->cpu_share)
        return SIGHT_ONLY_CPU;
    return drawn < member->cpu_share + member->queued_share ? SIGHT_ONLY_QUEUED : SIGHT_NONE;
}

void made_up_ticks_take(struct sampled_process *process)
{
    const struct observer *observer = process->group.sampling->observer;
    vec_each(member, &process->threads) {
        struct sampled_thread *thread = &(*member)->thread;
        enum running_part part;
        if (process->is_cause && lockout_was_spent_in_call(thread, &part)) {
            OBSERVER_CALL(observer, restate, thread->stack.account, STATE_RUNNING, part);
            continue;
        }
        if (!process->is_in_lockout)
            account_for(*member);
        if ((*member)->is_out_of_sight)
            OBSERVER_CALL(observer, set_sight, thread->stack.account, draw_sight(*member));
    }
    process->is_in_lockout = true;
}

static void note_unexplained(struct sampled_process *process, int64_t length_ns)
{
    const int64_t noticeable_ns = 50 * NS_PER_MS;
    struct thread_group *group = &process->group;
    process->unexplained_ns += length_ns;
    if (process->unexplained_ns >= MAX(noticeable_ns, 5 * group->sampling->interval_ns))
        notes_add(
            group->sampling->notes,
            "long calls such as fork have kept pmp from reading the memory of %s, and it could not "
            "always tell which thread was in one; those ticks were missed, so the calls' share is "
            "too low",
            group->name);
}

void made_up_ticks_end(struct sampled_process *process)
{
    struct thread_group *group = &process->group;
    int64_t end_ns = lockout_end_ns(group);
    if (end_ns)
        group->locked_out_ns = end_ns;
    if (end_ns && !made_up_ticks_have_cause(process))
        note_unexplained(process, end_ns - group->program.slow_check.from_ns);
    process->is_cause = false;
    if (!process->is_in_lockout)
        return;
    process->is_in_lockout = false;
    vec_each(member, &process->threads) {
        if ((*member)->is_out_of_sight)
            OBSERVER_CALL(group->sampling->observer, set_sight, (*member)->thread.stack.account,
                          SIGHT_WHOLE);
        (*member)->is_out_of_sight = false;
    }
}
