#include "pmp/hang/judge/task_groups.h"

// Fewer than these are what any healthy program has.
enum { FEWEST_ALIKE = 10, FEWEST_MESSAGES = 100, MOST_MAILBOXES = 5 };

static uint64_t key_of(const struct snapshot_task *task)
{
    uint32_t parts[] = {task->pid,
                        task->stack,
                        task->creator,
                        task->reason,
                        task->aim,
                        task->is_housekeeping,
                        task->stack ? 0 : task->name};
    return hash_bytes(parts, sizeof(parts));
}

static void count_up(struct int_map *counts, uint64_t key)
{
    int_map_set(counts, key, int_map_get(counts, key) + 1);
}

// Tasks go from one group to another all the time, so a gain counts only if their process has
// gained too.
static void find_gains(struct judgement *judgement)
{
    const struct snapshot *snapshot = judgement->snapshot;
    CLEANUP(int_map_deinit) struct int_map before = {0};
    CLEANUP(int_map_deinit) struct int_map all_before = {0};
    CLEANUP(int_map_deinit) struct int_map all_now = {0};
    vec_each(task, &snapshot->first_tasks) {
        count_up(&before, key_of(task));
        count_up(&all_before, task->pid);
    }
    vec_each(task, &snapshot->tasks)
        count_up(&all_now, task->pid);
    vec_each(group, &judgement->task_groups) {
        const struct snapshot_task *first = group->tasks.data[0];
        int64_t had = (int64_t)int_map_get(&all_before, first->pid);
        int64_t gain = (int64_t)group->tasks.len - (int64_t)int_map_get(&before, key_of(first));
        int64_t whole_gain = (int64_t)int_map_get(&all_now, first->pid) - had;
        if (had && first->wait && gain >= FEWEST_ALIKE && whole_gain >= gain / 2)
            group->gain = gain;
    }
}

static enum task_evidence evidence_of(const struct task_group *group)
{
    const struct snapshot_task *first = group->tasks.data[0];
    bool is_many = group->tasks.len >= FEWEST_ALIKE;
    return first->is_housekeeping                     ? TASKS_KEEP_HOUSE
           : group->gain                              ? TASKS_PILE_UP
           : first->wait == TASK_WAIT_FOREVER         ? (is_many ? TASKS_ARE_MANY : TASKS_ARE_LOST)
           : first->wait == TASK_WAIT_LOCK && is_many ? TASKS_CROWD_A_LOCK
           : first->wait == TASK_WAIT_PEER && is_many ? TASKS_ARE_MANY
           : first->wait == TASK_WAIT_LOCK            ? TASKS_AWAIT_A_LOCK
           : first->wait == TASK_WAIT_NONE            ? TASKS_WORK
           : first->wait == TASK_WAIT_PEER            ? TASKS_AWAIT_OTHERS
                                                      : TASKS_REST;
}

static int compare_groups(const void *left, const void *right)
{
    const struct task_group *a = left, *b = right;
    return COMPARE(b->evidence, a->evidence)
               ?: COMPARE(b->tasks.len, a->tasks.len)
               ?: COMPARE(a->tasks.data[0], b->tasks.data[0]);
}

static int compare_mailboxes(const void *left, const void *right)
{
    const struct snapshot_task *const *a = left, *const *b = right;
    return COMPARE((*b)->mailbox, (*a)->mailbox) ?: COMPARE(*a, *b);
}

static void find_mailboxes(struct judgement *judgement)
{
    vec_each(task, &judgement->snapshot->tasks)
        if (task->mailbox > 0)
            vec_push(&judgement->mailboxes, task);
    vec_sort(&judgement->mailboxes, compare_mailboxes);
    if (judgement->mailboxes.len > MOST_MAILBOXES)
        judgement->mailboxes.len = MOST_MAILBOXES;
    vec_each(task, &judgement->mailboxes)
        judgement->long_mailboxes += (*task)->mailbox >= FEWEST_MESSAGES;
}

static uint64_t id_key(pid_t pid, uint64_t id)
{
    return hash_u64(id) + pid;
}

// Tasks are read one after another, so this is no proof; and any of them can be cancelled.
static void find_cycles(struct judgement *judgement)
{
    CLEANUP(int_map_deinit) struct int_map waiters = {0};
    CLEANUP(int_map_deinit) struct int_map reached_from = {0};
    vec_each(task, &judgement->snapshot->tasks)
        if (task->awaited_id)
            int_map_set(&waiters, id_key(task->pid, task->id), (uintptr_t)task);
    vec_each(start, &judgement->snapshot->tasks) {
        const struct snapshot_task *at = start->awaited_id ? start : NULL;
        for (; at && !int_map_get(&reached_from, (uintptr_t)at);
             at = (void *)int_map_get(&waiters, id_key(at->pid, at->awaited_id)))
            int_map_set(&reached_from, (uintptr_t)at, (uintptr_t)start);
        if (!at || int_map_get(&reached_from, (uintptr_t)at) != (uintptr_t)start)
            continue;
        vec_push(&judgement->task_cycles, (task_pointers){0});
        task_pointers *cycle = vec_last(&judgement->task_cycles);
        for (; !cycle->len || at != cycle->data[0];
             at = (void *)int_map_get(&waiters, id_key(at->pid, at->awaited_id)))
            vec_push(cycle, at);
    }
}

void task_groups_make(struct judgement *judgement)
{
    CLEANUP(int_map_deinit) struct int_map rows = {0};
    vec_each(task, &judgement->snapshot->tasks) {
        uint64_t key = key_of(task);
        if (!int_map_get(&rows, key)) {
            vec_push(&judgement->task_groups, (struct task_group){0});
            int_map_set(&rows, key, judgement->task_groups.len);
        }
        vec_push(&judgement->task_groups.data[int_map_get(&rows, key) - 1].tasks, task);
    }
    find_gains(judgement);
    vec_each(group, &judgement->task_groups) {
        group->evidence = evidence_of(group);
        judgement->task_findings +=
            group->evidence >= TASKS_AWAIT_A_LOCK && judgement->task_findings < VERDICT_ROOM;
    }
    vec_sort(&judgement->task_groups, compare_groups);
    find_mailboxes(judgement);
    find_cycles(judgement);
}
