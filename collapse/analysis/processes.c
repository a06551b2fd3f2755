#include "collapse/analysis/processes.h"

#include <sys/param.h>

struct span {
    size_t row;
    int64_t start_ns, end_ns;
};

typedef VEC(struct span) span_list;

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return COMPARE(a->row, b->row) ?: COMPARE(a->start_ns, b->start_ns);
}

static int compare_starts(const void *left, const void *right)
{
    const struct process_total *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->pid, b->pid);
}

static void add_wall_times(process_totals *totals, span_list *spans)
{
    vec_sort(spans, compare_spans);
    struct span last = {.row = SIZE_MAX};
    vec_each(span, spans) {
        struct process_total *total = &totals->data[span->row];
        if (span->row != last.row) {
            total->start_ns = span->start_ns;
            last = (struct span){span->row, .end_ns = span->start_ns};
        }
        total->wall_ns += MAX(0, span->end_ns - MAX(span->start_ns, last.end_ns));
        last.end_ns = MAX(last.end_ns, span->end_ns);
    }
}

process_totals process_totals_of(const struct profile *profile)
{
    process_totals totals = {0};
    CLEANUP(int_map_deinit) struct int_map rows = {0};
    CLEANUP(vec_deinit) span_list spans = {0};
    vec_reserve(&totals, 1);
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            // Names and command lines are strings of one table.
            uint64_t key =
                (uint64_t)thread->key.pid << 32 | (run->command ?: thread->key.process_name);
            if (!int_map_get(&rows, key)) {
                vec_push(&totals, (struct process_total){thread->key.pid, thread->parent,
                                                         .command = run->command});
                int_map_set(&rows, key, totals.len);
            }
            size_t row = int_map_get(&rows, key) - 1;
            struct process_total *total = &totals.data[row];
            total->name = thread->key.process_name;
            if (__builtin_add_overflow(total->cpu_ns, run->cpu_ns, &total->cpu_ns))
                total->cpu_ns = INT64_MAX;
            if (spans.len && vec_last(&spans)->row == row &&
                vec_last(&spans)->end_ns == run->start_ns)
                vec_last(&spans)->end_ns = run->end_ns;
            else
                vec_push(&spans, (struct span){row, run->start_ns, run->end_ns});
        }
    }
    add_wall_times(&totals, &spans);
    vec_sort(&totals, compare_starts);
    return totals;
}
