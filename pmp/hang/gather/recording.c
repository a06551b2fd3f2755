#include "pmp/hang/gather/recording.h"

#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/gather/shown_stack.h"
#include "pmp/hang/variable_namer.h"

// A thread that was renamed has several rows in the profile. This keeps the latest.
static void find_samples(struct snapshot *snapshot, struct int_map *row_by_tid)
{
    const struct thread *rows = snapshot->profile->threads.data;
    vec_each(row, &snapshot->profile->threads) {
        size_t other = int_map_get(row_by_tid, row->key.tid);
        if (row->runs.len &&
            (!other || vec_last(&rows[other - 1].runs)->end_ns < vec_last(&row->runs)->end_ns))
            int_map_set(row_by_tid, row->key.tid, row - rows + 1);
    }
}

static void add_watches(struct snapshot *snapshot, struct recorder *recorder,
                        const thread_view_list *views)
{
    CLEANUP(int_map_deinit) struct int_map row_by_tid = {0};
    find_samples(snapshot, &row_by_tid);
    CLEANUP(int_map_deinit) struct int_map holders = {0};
    vec_each(thread, &snapshot->threads)
        if (wait_is_for_lock(&thread->wait) && thread->wait.holders.len)
            int_map_set(&holders, thread->wait.holders.data[0].tid, true);
    vec_each(view, views) {
        struct snapshot_thread *thread = snapshot_thread(snapshot, view->tid);
        if (!thread)
            continue;
        size_t row = int_map_get(&row_by_tid, view->tid);
        thread->watch = (struct watch){.has_samples = row,
                                       .samples = row ? row - 1 : 0,
                                       .cpu_ns = view->cpu_ns,
                                       .times_scheduled = view->times_scheduled,
                                       .stops = view->stops};
        struct module_ref module;
        uint64_t leaf_offset = 0;
        if (!thread->blocked.is_running && view->times_scheduled)
            recorder_locate(recorder, view->pid, thread->blocked.pc, &module, &leaf_offset);
        shown_stack_choose(snapshot->profile, thread, leaf_offset, view->state == STATE_RUNNING,
                           int_map_get(&holders, view->tid));
    }
}

static void identify_futexes(struct snapshot *snapshot, struct recorder *recorder)
{
    CLEANUP(variable_namer_deinit)
    struct variable_namer namer = {.symbolizer = recorder_symbolizer(recorder)};
    vec_each(thread, &snapshot->threads) {
        struct wait *wait = &thread->wait;
        struct module_ref module;
        uint64_t offset;
        if (wait->object != ON_FUTEX)
            continue;
        futex_use_identify(snapshot, thread);
        if (recorder_locate(recorder, thread->pid, wait->futex.address, &module, &offset))
            variable_namer_name(&namer, snapshot, wait, module, offset);
    }
}

void recording_add(struct snapshot *snapshot, struct recorder *recorder,
                   const thread_view_list *views)
{
    CLEANUP(chunk_destroy_at_exit)
    struct chunk *watch = recorder_name_recent(recorder, WHOLE_WINDOW);
    profile_destroy(snapshot->profile);
    snapshot->profile = watch->profile;
    watch->profile = NULL;
    snapshot->watched_ns = watch->counts.ticks > 1 ? watch->end_ns : 0;
    add_watches(snapshot, recorder, views);
    identify_futexes(snapshot, recorder);
}
