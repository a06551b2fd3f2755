#include "pmp/hang/judge/judge.h"

#include "pmp/hang/judge/activity.h"
#include "pmp/hang/judge/deadlocks.h"
#include "pmp/hang/judge/findings.h"
#include "pmp/hang/judge/groups.h"
#include "pmp/hang/judge/task_groups.h"
#include "pmp/hang/judge/totals.h"
#include "pmp/hang/program_frames.h"
#include "pmp/runtime/waits.h"

static void find_halts(struct judgement *judgement)
{
    vec_each(process, &judgement->snapshot->processes) {
        if (!process->is_target)
            continue;
        struct halt halt = {.process = process};
        vec_each(thread, &judgement->snapshot->threads) {
            halt.threads += thread->pid == process->pid;
            halt.stopped += thread->pid == process->pid && thread->state == STATE_STOPPED;
        }
        if (process->is_frozen || halt.stopped)
            vec_push(&judgement->halts, halt);
    }
}

// Threads are read one after another, so one can be seen to wait for a mutex and then to own it.
static void end_waits_of_new_owners(struct judgement *judgement)
{
    const struct snapshot *snapshot = judgement->snapshot;
    vec_each(waiter, &snapshot->threads) {
        const struct wait *wait = &waiter->wait;
        const struct snapshot_thread *owner =
            wait->kind == WAITS_MUTEX && wait->holders.len == 1
                ? snapshot_thread(snapshot, wait->holders.data[0].tid)
                : NULL;
        if (owner && owner->pid == waiter->pid && owner->wait.kind == WAITS_MUTEX &&
            owner->wait.futex.address == wait->futex.address &&
            owner->second_look == LOOK_NOT_TAKEN &&
            !(owner->wait.holders.len && owner->wait.holders.data[0].tid == owner->tid))
            wait_mark_over(&judgement->threads.data[owner - snapshot->threads.data].wait);
    }
}

static const struct runtime *find_scheduler(const struct judgement *judgement)
{
    vec_each(group, &judgement->groups) {
        const struct runtime *runtime = runtime_scheduling_in(
            stack_function(judgement->snapshot->profile, group->threads.data[0]->seen->stack));
        if (runtime)
            return runtime;
    }
    return NULL;
}

struct judgement *judge_snapshot(const struct snapshot *snapshot)
{
    struct judgement *judgement = mem_zeroed(1, sizeof(*judgement));
    judgement->snapshot = snapshot;
    vec_each(thread, &snapshot->threads) {
        struct judged_thread judged = {.seen = thread,
                                       .process = snapshot_process(snapshot, thread->pid),
                                       .wait = thread->wait,
                                       .has_crashed = snapshot->crash.signal &&
                                                      snapshot->crash.tid == thread->tid};
        vec_push(&judgement->threads, judged);
    }
    find_halts(judgement);
    judgement->stalls = stalls_find(snapshot->profile, 0);
    end_waits_of_new_owners(judgement);
    deadlocks_prove(judgement);
    vec_each(thread, &judgement->threads)
        thread->activity = activity_of(snapshot, thread);
    groups_make(judgement);
    task_groups_make(judgement);
    judgement->totals = totals_count(judgement);
    findings_choose(judgement);
    judgement->hides_tasks = snapshot->tasks.len ? NULL : find_scheduler(judgement);
    return judgement;
}
