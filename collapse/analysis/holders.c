#include "collapse/analysis/holders.h"

#include "collapse/profile/copier.h"

struct holder_sample {
    int64_t start_ns;
    const struct thread *thread;
    const struct run *run;
};

// One thread under all its names; or, with a tid of 0, one process.
struct holder_row {
    VEC(const struct thread *) threads;
    bool has_many_ids;
    VEC(struct holder_sample) samples; // once they have been needed
};

void holder_index_deinit(struct holder_index *index)
{
    vec_each(row, &index->rows) {
        vec_deinit(&row->threads);
        vec_deinit(&row->samples);
    }
    vec_deinit(&index->rows);
    int_map_deinit(&index->row_by_id);
}

static uint64_t id_of(int32_t pid, int64_t tid)
{
    return (uint64_t)pid << 32 | (uint32_t)tid;
}

static void add_thread(struct holder_index *index, uint64_t id, const struct thread *thread)
{
    if (!int_map_get(&index->row_by_id, id)) {
        vec_push(&index->rows, (struct holder_row){0});
        int_map_set(&index->row_by_id, id, index->rows.len);
    }
    struct holder_row *row = &index->rows.data[int_map_get(&index->row_by_id, id) - 1];
    vec_push(&row->threads, thread);
    row->has_many_ids |= thread->key.tid != row->threads.data[0]->key.tid;
}

static struct holder_row *row_of(struct holder_index *index, const struct awaited *awaited)
{
    if (!index->rows.len) {
        vec_each(thread, &index->profile->threads) {
            add_thread(index, id_of(thread->key.pid, 0), thread);
            if (thread->key.tid)
                add_thread(index, id_of(thread->key.pid, thread->key.tid), thread);
        }
    }
    size_t row = int_map_get(&index->row_by_id, id_of(awaited->holder_pid, awaited->holder_tid));
    return row ? &index->rows.data[row - 1] : NULL;
}

const char *holder_index_name(struct holder_index *index, const struct awaited *awaited)
{
    const struct holder_row *row = row_of(index, awaited);
    const struct thread *last = row ? *vec_last(&row->threads) : NULL;
    string_id name = !last                 ? awaited->holder_name
                     : awaited->holder_tid ? last->key.name
                                           : last->key.process_name;
    return name ? profile_text(index->profile, name) : "[unnamed]";
}

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const struct holder_sample *)a)->start_ns,
                   ((const struct holder_sample *)b)->start_ns);
}

// Any of the threads of a process may be the one that will let go, so none stands for it.
static void list_samples(struct holder_row *row)
{
    if (row->samples.len || row->has_many_ids)
        return;
    vec_each(thread, &row->threads)
        vec_each(run, &(*thread)->runs)
            vec_push(&row->samples, (struct holder_sample){run->start_ns, *thread, run});
    vec_sort(&row->samples, compare_samples);
}

static bool refutes(const struct awaited *waiter, const struct awaited *holder)
{
    return waiter->kind == AWAITS_LOCK && holder->kind == AWAITS_LOCK && waiter->address &&
           waiter->address == holder->address &&
           (waiter->holder_tid != holder->holder_tid || waiter->holder_pid != holder->holder_pid);
}

void holder_index_split(struct holder_index *index, const struct run *waiting,
                        void (*visit)(void *context, const struct held_part *part), void *context)
{
    const struct awaited *awaited = run_awaited(index->profile, waiting);
    bool whole_samples = profile_counts_samples(index->profile);
    struct holder_row *row = row_of(index, awaited);
    if (row)
        list_samples(row);
    if (!row || waiting->end_ns <= waiting->start_ns)
        return visit(context, &(struct held_part){.waiting = *waiting});
    size_t next = vec_count_up_to(&row->samples, start_ns, waiting->start_ns);
    for (int64_t at_ns = waiting->start_ns, until_ns; at_ns < waiting->end_ns; at_ns = until_ns) {
        while (next < row->samples.len && row->samples.data[next].start_ns <= at_ns)
            next++;
        struct held_part part = {0};
        until_ns = next < row->samples.len ? row->samples.data[next].start_ns : INT64_MAX;
        const struct holder_sample *sample = next ? &row->samples.data[next - 1] : NULL;
        if (sample && sample->run->end_ns > at_ns) {
            until_ns = sample->run->end_ns;
            part.holder = sample->thread;
            part.holding = sample->run;
            part.is_refuted = refutes(awaited, run_awaited(index->profile, sample->run));
        }
        part.waiting = run_slice(*waiting, at_ns, until_ns, whole_samples);
        if (part.waiting.weight > 0)
            visit(context, &part);
    }
}

struct joining {
    struct copier copier;
    struct holder_index index;
    thread_id thread;
};

static stack_id stand_in(struct joining *joining, const struct awaited *awaited)
{
    struct profile *to = joining->copier.to;
    bool is_thread = awaited->holder_tid && awaited->holder_tid != awaited->holder_pid;
    CLEANUP(free_ptr)
    char *name = mem_printf("%s (%s %d)", holder_index_name(&joining->index, awaited),
                            is_thread ? "tid" : "pid", awaited->holder_tid ?: awaited->holder_pid);
    return profile_stack(to, 0, profile_named_frame(to, FRAME_LABEL, name));
}

static void add_part(void *context, const struct held_part *part)
{
    struct joining *joining = context;
    struct copier *copier = &joining->copier;
    struct run run = copier_run(copier, part->waiting);
    struct awaited awaited = *run_awaited(copier->to, &run);
    if (part->is_refuted)
        awaited.holder_pid = awaited.holder_tid = 0;
    else if (part->holding && part->holding->stack)
        awaited.holder_stack = copier_stack(copier, part->holding->stack);
    else
        awaited.holder_stack = stand_in(joining, run_awaited(copier->from, &part->waiting));
    run.awaited = profile_awaited(copier->to, awaited);
    profile_add_run(copier->to, joining->thread, run);
}

static bool lacks_stack(const struct awaited *awaited)
{
    return awaited->holder_pid && !awaited->holder_stack;
}

struct profile *profile_join_holders(const struct profile *profile, bool keeps_times)
{
    bool is_needed = false;
    vec_each(awaited, &profile->awaited)
        is_needed |= lacks_stack(awaited);
    if (!is_needed || !profile->info.has_times)
        return NULL;
    struct profile *joined = profile_create();
    struct joining joining = {.index.profile = profile};
    copier_init(&joining.copier, profile, joined);
    copier_info(&joining.copier);
    joined->info.has_times = keeps_times;
    vec_each(thread, &profile->threads) {
        joining.thread = copier_thread(&joining.copier, thread);
        vec_each(run, &thread->runs) {
            if (lacks_stack(run_awaited(profile, run)))
                holder_index_split(&joining.index, run, add_part, &joining);
            else
                profile_add_run(joined, joining.thread, copier_run(&joining.copier, *run));
        }
    }
    copier_deinit(&joining.copier);
    holder_index_deinit(&joining.index);
    return joined;
}
