#include "pmp/hang/gather/recording.h"

#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/gather/shown_stack.h"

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

static void name_futex(struct snapshot *snapshot, struct recorder *recorder,
                       struct symbolizer *symbolizer, struct snapshot_thread *thread)
{
    // Only a lock's own start is known. Any other futex lies somewhere inside its object, so one
    // this near the start of a variable is taken to be the whole variable's.
    enum { OBJECT_SIZE = 48 };
    struct wait *wait = &thread->wait;
    struct module_ref module;
    uint64_t offset;
    if (!recorder_locate(recorder, thread->pid, wait->futex.address, &module, &offset))
        return;
    struct data_symbol symbol = symbolizer_find_data(symbolizer, module, offset);
    if (!symbol.name)
        return;
    wait->futex.variable = snapshot_string(snapshot, symbol.name);
    wait->futex.offset = wait_is_for_lock(wait) || symbol.offset >= OBJECT_SIZE ? symbol.offset : 0;
}

static void identify_futexes(struct snapshot *snapshot, struct recorder *recorder,
                             struct symbolizer *symbolizer)
{
    // Each look-up of a new address starts a process, so only locks are all named.
    enum { MOST_NAMED = 64 };
    CLEANUP(int_map_deinit) struct int_map first_waiter = {0};
    size_t others_named = 0;
    vec_each(thread, &snapshot->threads) {
        struct wait *wait = &thread->wait;
        if (wait->object != ON_FUTEX)
            continue;
        futex_use_identify(snapshot, thread);
        uint64_t key = hash_u64(wait->futex.address) ^ thread->pid;
        const struct snapshot_thread *first =
            snapshot_thread(snapshot, (pid_t)int_map_get(&first_waiter, key));
        if (first) {
            wait->futex.variable = first->wait.futex.variable;
            wait->futex.offset = first->wait.futex.offset;
            continue;
        }
        int_map_set(&first_waiter, key, thread->tid);
        if (!wait->futex.words && (wait_is_for_lock(wait) || others_named < MOST_NAMED))
            name_futex(snapshot, recorder, symbolizer, thread);
        others_named += !wait_is_for_lock(wait) && wait->futex.variable;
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
    identify_futexes(snapshot, recorder, recorder_symbolizer(recorder));
}
