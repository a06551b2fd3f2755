#include "pmp/hang/report/describe_tasks.h"

#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/describe_thread.h"

#include <inttypes.h>

static void describe_count(struct text *out, size_t count, const struct task_reader *kind)
{
    text_printf(out, "%zu %s", count, count == 1 ? kind->singular : kind->plural);
}

// The tasks of one process lie together.
static bool has_tasks_of_several(const struct snapshot *snapshot)
{
    return snapshot->tasks.data[0].pid != vec_last(&snapshot->tasks)->pid;
}

void describe_task(struct text *out, const struct snapshot *snapshot,
                   const struct snapshot_task *task)
{
    text_printf(out, "%s (id %" PRIu64, snapshot_text(snapshot, task->name), task->id);
    if (has_tasks_of_several(snapshot))
        text_printf(out, " of pid %d", task->pid);
    text_printf(out, ")");
}

void describe_task_group(struct text *out, const struct snapshot *snapshot,
                         const struct task_group *group)
{
    const struct snapshot_task *first = group->tasks.data[0];
    bool is_one = group->tasks.len == 1;
    describe_count(out, group->tasks.len, first->kind);
    if (has_tasks_of_several(snapshot))
        text_printf(out, " of %s (pid %d)", snapshot_process(snapshot, first->pid)->name,
                    first->pid);
    if (first->aim)
        text_printf(out, " %s %s", is_one ? "waits" : "wait", snapshot_text(snapshot, first->aim));
    else if (first->wait)
        text_printf(out, " %s (%s)", is_one ? "waits" : "wait",
                    snapshot_text(snapshot, first->reason));
    else
        text_printf(out, " %s %s", is_one ? "is" : "are", snapshot_text(snapshot, first->reason));
    describe_place_after(out, " in ", snapshot->profile, first->stack);
    if (first->creator)
        text_printf(out, ", started by %s", stack_function(snapshot->profile, first->creator));
    if (group->gain)
        text_printf(out, "; %zu more than %.1f s before", group->gain,
                    (double)snapshot->watched_ns / 1e9);
}

static void describe_cycle(struct text *out, const struct snapshot *snapshot,
                           const task_pointers *cycle)
{
    enum { MOST_TOLD = 12 };
    text_printf(out, "Likely deadlock: ");
    describe_count(out, cycle->len, cycle->data[0]->kind);
    text_printf(out, " await each other.\n");
    for (size_t i = 0; i < cycle->len && i < MOST_TOLD; i++) {
        text_printf(out, "  ");
        describe_task(out, snapshot, cycle->data[i]);
        text_printf(out, " waits");
        describe_place_after(out, " in ", snapshot->profile, cycle->data[i]->stack);
        text_printf(out, " for ");
        describe_task(out, snapshot, cycle->data[(i + 1) % cycle->len]);
        text_printf(out, "\n");
    }
}

static bool are_same_place(const struct profile *profile, stack_id a, stack_id b)
{
    const struct frame *left = profile_leaf(profile, a), *right = profile_leaf(profile, b);
    return left->name == right->name && left->line == right->line;
}

// Of two groups that wait in one place: the nearest caller that tells the first from the second.
static stack_id parting_caller(const struct profile *profile, const struct task_group *group,
                               const struct task_group *other)
{
    const struct snapshot_task *task = group->tasks.data[0], *twin = other->tasks.data[0];
    stack_id own = stack_head(profile, task->stack), theirs = stack_head(profile, twin->stack);
    if (!own || !theirs || !are_same_place(profile, own, theirs) || task->pid != twin->pid ||
        profile_leaf(profile, task->creator)->name != profile_leaf(profile, twin->creator)->name)
        return 0;
    for (; own && theirs && are_same_place(profile, own, theirs);
         theirs = profile_parent(profile, theirs))
        own = profile_parent(profile, own);
    return own;
}

static void describe_found_group(struct text *out, const struct judgement *judgement,
                                 const struct task_group *group)
{
    const struct snapshot *snapshot = judgement->snapshot;
    stack_id caller = 0;
    for (size_t i = 0; i < judgement->task_findings; i++) {
        stack_id parting =
            parting_caller(snapshot->profile, group, &judgement->task_groups.data[i]);
        // A stack is made after its parent, so the outermost has the lowest id.
        if (parting && (!caller || parting < caller))
            caller = parting;
    }
    describe_task_group(out, snapshot, group);
    text_printf(out, ".\n");
    if (!caller)
        return;
    text_printf(out, "  by way of ");
    describe_place(out, snapshot->profile, caller);
    text_printf(out, "\n");
}

void describe_task_findings(struct text *out, const struct judgement *judgement)
{
    const struct snapshot *snapshot = judgement->snapshot;
    size_t cycles = judgement->task_cycles.len;
    for (size_t i = 0; i < cycles && i < VERDICT_ROOM; i++)
        describe_cycle(out, snapshot, &judgement->task_cycles.data[i]);
    if (cycles > VERDICT_ROOM)
        text_printf(out, "And %zu more like these; --json lists them all.\n",
                    cycles - VERDICT_ROOM);
    for (size_t i = 0; i < judgement->long_mailboxes; i++) {
        const struct snapshot_task *task = judgement->mailboxes.data[i];
        describe_task(out, snapshot, task);
        text_printf(out, " has %" PRId64 " messages in its mailbox, and is %s", task->mailbox,
                    snapshot_text(snapshot, task->reason));
        describe_place_after(out, " in ", snapshot->profile, task->stack);
        text_printf(out, ".\n");
    }
    for (size_t i = 0; i < judgement->task_findings; i++)
        describe_found_group(out, judgement, &judgement->task_groups.data[i]);
}

void describe_task_totals(struct text *out, const struct snapshot *snapshot)
{
    static const struct task_reader mixed = {.singular = "task", .plural = "tasks"};
    if (!snapshot->tasks.len)
        return;
    const struct task_reader *kind = snapshot->tasks.data[0].kind;
    size_t waiting = 0;
    vec_each(task, &snapshot->tasks) {
        kind = task->kind == kind ? kind : &mixed;
        waiting += task->wait != TASK_WAIT_NONE;
    }
    text_printf(out, "Of ");
    describe_count(out, snapshot->tasks.len, kind);
    text_printf(out, ": %zu running or ready to, %zu waiting.\n", snapshot->tasks.len - waiting,
                waiting);
}
