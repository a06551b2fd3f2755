#include "pmp/sample/file_sweep.h"

#include "collapse/base/clock.h"
#include "pmp/object/stale_mappings.h"

static const int64_t shortest_gap_ns = 25 * NS_PER_MS, longest_gap_ns = 50 * NS_PER_MS;
// How long a process's maps are trusted, and how long one sweep may spend on those of all.
static const int64_t trusted_ns = 90 * NS_PER_MS, budget_ns = 500 * NS_PER_US;

int64_t file_sweep_deadline_ns(const struct file_sweep *sweep)
{
    return sweep->last_ns + longest_gap_ns;
}

static bool find_stale_through(struct thread_group *group, pid_t tid, bool *found)
{
    struct live_target live = live_target(group->pid, tid);
    return stale_mappings_find(&group->program.space, &live.target, found);
}

// Returns false if the program has ended. Nothing can be read through a leader that has exited
// before the others, and at a low rate the threads of the last tick may all be gone.
static bool find_stale(struct thread_group *group, bool *found)
{
    if (find_stale_through(group, group->pid, found))
        return true;
    CLEANUP(vec_deinit) pid_list tids = {0};
    proc_list_ids(group->folder.fd, &tids);
    vec_each(tid, &tids)
        if (*tid != group->pid && find_stale_through(group, *tid, found))
            return true;
    return false;
}

// This only takes mappings away. What has come in their place is left for the next look to find,
// since a thread must hear of an exec.
static void drop_stale(struct file_sweep *sweep, struct thread_group *group)
{
    struct address_space *space = &group->program.space;
    // A walk may read the maps again, so the copies come first.
    stack_walker_finish_copies(sweep->walker);
    bool found = false;
    if (!find_stale(group, &found))
        address_space_drop_all(space);
    else if (found)
        address_space_drop_stale(space);
}

static void check_processes(struct file_sweep *sweep, struct sampled_process *const *processes,
                            size_t count)
{
    int64_t start_ns = clock_now_ns();
    for (size_t i = 0; i < count; i++) {
        struct thread_group *group = &processes[sweep->next_process++ % count]->group;
        if (start_ns - group->program.swept_ns < trusted_ns ||
            !stale_mappings_matter(&group->program.space))
            continue;
        group->program.swept_ns = start_ns;
        drop_stale(sweep, group);
        if (clock_now_ns() - start_ns > budget_ns)
            return;
    }
}

static void forget(void *unwinder, const struct object *object)
{
    unwinder_forget(unwinder, object);
}

static void retire(struct file_sweep *sweep, bool keeps_spare)
{
    sweep->has_retired |= object_store_sweep(sweep->store, keeps_spare,
                                             (struct object_witness){forget, sweep->unwinder});
}

void file_sweep_run(struct file_sweep *sweep, struct sampled_process *const *processes,
                    size_t count, bool is_busy)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns - sweep->last_ns < (is_busy ? longest_gap_ns : shortest_gap_ns))
        return;
    sweep->last_ns = now_ns;
    if (object_store_review(sweep->store, now_ns))
        check_processes(sweep, processes, count);
    retire(sweep, true);
}

void file_sweep_all(struct file_sweep *sweep, struct sampled_process *const *processes,
                    size_t count)
{
    stack_walker_finish_copies(sweep->walker);
    for (size_t i = 0; i < count; i++)
        address_space_drop_all(&processes[i]->group.program.space);
    retire(sweep, false);
}
