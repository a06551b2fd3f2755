#include "pmp/hang/judge/judgement.h"

void judgement_destroy(struct judgement *judgement)
{
    if (!judgement)
        return;
    vec_each(deadlock, &judgement->deadlocks)
        vec_deinit(&deadlock->threads);
    vec_each(group, &judgement->groups)
        vec_deinit(&group->threads);
    vec_each(finding, &judgement->findings) {
        vec_deinit(&finding->threads);
        vec_deinit(&finding->chain.links);
    }
    vec_deinit(&judgement->threads);
    stalls_deinit(&judgement->stalls);
    vec_deinit(&judgement->halts);
    vec_deinit(&judgement->deadlocks);
    vec_deinit(&judgement->groups);
    vec_deinit(&judgement->findings);
    vec_each(group, &judgement->task_groups)
        vec_deinit(&group->tasks);
    vec_deinit(&judgement->task_groups);
    vec_deinit(&judgement->mailboxes);
    vec_each(cycle, &judgement->task_cycles)
        vec_deinit(cycle);
    vec_deinit(&judgement->task_cycles);
    free(judgement);
}

struct judged_thread *judgement_thread(const struct judgement *judgement, pid_t tid)
{
    const struct snapshot_thread *seen = snapshot_thread(judgement->snapshot, tid);
    return seen ? &judgement->threads.data[seen - judgement->snapshot->threads.data] : NULL;
}

bool threads_share_wait(const struct judged_thread *a, const struct judged_thread *b)
{
    return holder_lists_equal(&a->wait.holders, &b->wait.holders) &&
           wait_object_key(&a->wait, a->seen->blocked.call.number) ==
               wait_object_key(&b->wait, b->seen->blocked.call.number);
}

bool judgement_proves_deadlock(const struct judgement *judgement)
{
    vec_each(deadlock, &judgement->deadlocks)
        if (!deadlock->is_likely)
            return true;
    return false;
}
