#include "pmp/hang/naming.h"

#include "collapse/profile/copier.h"
#include "pmp/runtime/mixed.h"
#include "pmp/runtime/plumbing.h"

static struct profile *name_and_mark(void *symbolizer, const struct profile *unnamed)
{
    struct profile *named = symbolizer_name(symbolizer, unnamed);
    plumbing_mark(named);
    return named;
}

struct profile_namer profile_namer_later(struct symbolizer *symbolizer)
{
    return (struct profile_namer){name_and_mark, symbolizer};
}

static struct profile *name_profile(void *symbolizer, const struct profile *unnamed)
{
    struct profile *named = name_and_mark(symbolizer, unnamed);
    struct profile *mixed = profile_mix(named);
    if (mixed)
        profile_destroy(named);
    return mixed ?: named;
}

struct profile_namer profile_namer_of(struct symbolizer *symbolizer)
{
    return (struct profile_namer){name_profile, symbolizer};
}

typedef VEC(stack_id *) stack_uses;

static stack_uses list_stacks(struct snapshot *snapshot)
{
    stack_uses uses = {0};
    vec_push(&uses, &snapshot->crash.interrupted);
    vec_each(thread, &snapshot->threads)
        vec_push(&uses, &thread->stack);
    for (int is_first = 0; is_first < 2; is_first++) {
        vec_each(task, is_first ? &snapshot->first_tasks : &snapshot->tasks) {
            vec_push(&uses, &task->stack);
            vec_push(&uses, &task->creator);
        }
    }
    return uses;
}

// Naming keeps only what samples refer to. So each of the snapshot's own stacks is lent to a thread
// that stands for it, and that no sampled one can be mistaken for.
static struct thread_key stand_in(stack_id stack)
{
    return (struct thread_key){.pid = -1, .tid = stack};
}

void snapshot_name_frames(struct snapshot *snapshot, struct profile_namer namer)
{
    CLEANUP(profile_destroy_at_exit) struct profile *unnamed = snapshot->profile;
    CLEANUP(vec_deinit) stack_uses uses = list_stacks(snapshot);
    vec_each(use, &uses) {
        thread_id id = **use ? profile_thread(unnamed, stand_in(**use)) : 0;
        if (**use && !unnamed->threads.data[id].runs.len)
            profile_add_run(unnamed, id, (struct run){1, .stack = **use});
    }
    CLEANUP(profile_destroy_at_exit) struct profile *named = namer.name(namer.context, unnamed);

    CLEANUP(free_ptr) stack_id *stacks = mem_zeroed(unnamed->stacks.len, sizeof(*stacks));
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, named, snapshot->profile = profile_create());
    vec_each(thread, &named->threads) {
        if (thread->key.pid < 0 && thread->runs.len)
            stacks[thread->key.tid] = copier_stack(&copier, thread->runs.data[0].stack);
        if (thread->key.pid < 0)
            thread->runs.len = 0;
    }
    copier_info(&copier);
    copier_all_runs(&copier);
    vec_each(use, &uses)
        **use = stacks[**use];

    CLEANUP(copier_deinit) struct copier finder;
    copier_init(&finder, unnamed, snapshot->profile);
    vec_each(thread, &snapshot->threads)
        if (thread->watch.has_samples)
            thread->watch.samples =
                copier_thread(&finder, &unnamed->threads.data[thread->watch.samples]);
}
