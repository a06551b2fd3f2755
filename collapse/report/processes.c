// pmp report --processes: which command line took the time.
#include "collapse/analysis/processes.h"
#include "collapse/base/clock.h"
#include "collapse/report/table.h"

#include <math.h>

static int compare_costs(const void *left, const void *right)
{
    const struct process_total *a = left, *b = right;
    return COMPARE(b->cpu_ns, a->cpu_ns) ?: COMPARE(b->wall_ns, a->wall_ns)
                                         ?: COMPARE(a->start_ns, b->start_ns);
}

static void put_process(struct json_writer *json, const struct profile *profile,
                        const struct process_total *total)
{
    json_begin_object(json, NULL);
    json_put_number(json, "pid", total->pid ? (long double)total->pid : NAN);
    json_put_number(json, "ppid", total->parent ? (long double)total->parent : NAN);
    json_put_string(json, "name", total->name ? profile_text(profile, total->name) : NULL);
    json_put_string(json, "command", total->command ? profile_text(profile, total->command) : NULL);
    json_put_seconds(json, "start_s", total->start_ns);
    json_put_seconds(json, "wall_s", total->wall_ns);
    if (profile->info.has_cpu)
        json_put_seconds(json, "cpu_s", total->cpu_ns);
    else
        json_put_null(json, "cpu_s");
    json_end_object(json);
}

static void print_process(struct table *table, const struct profile *profile,
                          const struct process_total *total)
{
    if (profile->info.has_cpu)
        table_put(table, INK_PLAIN, "%9.2f", (double)total->cpu_ns / NS_PER_S);
    else
        table_put(table, INK_DIM, "%9s", "-");
    table_put(table, INK_PLAIN, "%9.2f%9.2f", (double)total->wall_ns / NS_PER_S,
              (double)total->start_ns / NS_PER_S);
    table_put(table, INK_DIM, "%9.0d%9.0d  ", total->pid, total->parent);
    table_end_with_command(table, profile_text(profile, total->command ?: total->name));
}

void report_processes(const struct profile *profile, struct report_style style)
{
    CLEANUP(vec_deinit) process_totals totals = process_totals_of(profile);
    size_t shown = report_row_count(style, totals.len);
    if (!style.json || shown < totals.len)
        vec_sort(&totals, compare_costs);
    if (style.json) {
        struct json_writer json = {.out = style.out};
        json_begin_object(&json, NULL);
        json_begin_array(&json, "processes");
        for (size_t i = 0; i < shown; i++)
            put_process(&json, profile, &totals.data[i]);
        json_end_array(&json);
        return report_json_end(&json);
    }
    struct table table = {.style = style};
    table_put(&table, INK_DIM, "%9s%9s%9s%9s%9s  command, by CPU time", "cpu s", "wall s",
              "start s", "pid", "parent");
    table_end_line(&table);
    for (size_t i = 0; i < shown; i++)
        print_process(&table, profile, &totals.data[i]);
    table_put_rest(&table, shown, totals.len);
}
