#include "collapse/analysis/plumbing.h"
#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"
#include "pmp/top/tables.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { ID_COLUMNS = 7, NAME_COLUMNS = 15, TASK_ID_COLUMNS = 15, TASK_NAME_COLUMNS = 22 };

struct sighting {
    struct thread_key key;
    const char *name, *state;
    const struct run *last; // NULL once it no longer tells what the thread is doing
    int64_t cpu_ns;
    weight_t queued; // samples
};

typedef VEC(struct sighting) sighting_list;

// One for each id: a thread that has changed its name is several in a profile.
static void gather(const struct profile *profile, sighting_list *sightings)
{
    CLEANUP(int_map_deinit) struct int_map row_by_tid = {0};
    int64_t tick_ns = profile->info.duration_ns / (int64_t)(profile->info.ticks ?: 1);
    vec_reserve(sightings, profile->threads.len + 1);
    vec_each(thread, &profile->threads) {
        if (!thread->runs.len)
            continue;
        size_t row = int_map_get(&row_by_tid, thread_identity(thread->key));
        if (!row) {
            sightings->data[sightings->len++] = (struct sighting){0};
            int_map_set(&row_by_tid, thread_identity(thread->key), row = sightings->len);
        }
        struct sighting *seen = &sightings->data[row - 1];
        const struct run *last = vec_last(&thread->runs);
        for (const struct run *run = thread->runs.data; run <= last; run++) {
            // No clock counts a task's CPU time.
            bool is_estimate = thread->key.kind == THREAD_IS_TASK && run->part == PART_CPU;
            seen->cpu_ns += is_estimate ? (int64_t)run->weight * tick_ns : run->cpu_ns;
            seen->queued += run->part == PART_QUEUED ? run->weight : 0;
        }
        if (!seen->last || last->end_ns >= seen->last->end_ns)
            *seen = (struct sighting){thread->key,
                                      profile_text(profile, thread->key.name),
                                      thread_state_name(last->state),
                                      last,
                                      seen->cpu_ns,
                                      seen->queued};
    }
}

static bool is_alive(struct thread_key key)
{
    char text[PROC_STAT_SIZE];
    struct proc_stat stat;
    return proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", key.pid, (pid_t)key.tid) &&
           proc_parse_stat(text, &stat) && !proc_stat_is_dead(&stat);
}

// The ticks after the latest sample may all have been missed.
static int64_t last_tick_end_ns(const struct profile_info *info, const sighting_list *sightings)
{
    int64_t end_ns = info->duration_ns - (int64_t)info->missed_ticks * info->interval_ns;
    vec_each(seen, sightings)
        end_ns = MAX(end_ns, seen->last->end_ns);
    return end_ns;
}

// A thread without a sample on the last tick has exited, or its stack is still to come.
static void retire_if_stale(const struct profile *profile, int64_t end_ns, bool all_exited,
                            struct sighting *seen)
{
    int64_t age_ns = end_ns - seen->last->end_ns;
    if (!all_exited && age_ns <= profile->info.interval_ns)
        return;
    bool lives = !all_exited && seen->key.kind != THREAD_IS_TASK && is_alive(seen->key);
    if (lives && age_ns < NS_PER_S + profile->info.interval_ns)
        return;
    seen->state = lives ? "unknown" : "exited";
    seen->last = NULL;
}

static int compare(const void *left, const void *right, void *context)
{
    const struct sighting *a = left, *b = right;
    enum thread_order order = *(enum thread_order *)context;
    int first = order == BY_CPU      ? COMPARE(b->cpu_ns, a->cpu_ns)
                : order == BY_QUEUED ? COMPARE(b->queued, a->queued)
                : order == BY_NAME   ? strcmp(a->name, b->name)
                : order == BY_STATE  ? COMPARE(!a->last, !b->last) ?: strcmp(a->state, b->state)
                                     : 0;
    return first ?: COMPARE(a->key.tid, b->key.tid);
}

static struct row row_of(const struct profile *profile, const struct sighting *seen, int id_columns)
{
    stack_id stack = seen->last ? seen->last->stack : 0;
    bool waits = seen->last && seen->last->state != STATE_RUNNING;
    if (waits)
        stack = stack_outside_plumbing(profile, stack);
    bool is_task = seen->key.kind == THREAD_IS_TASK;
    int bytes = is_task ? TASK_NAME_COLUMNS : NAME_COLUMNS;
    // A longer name is cut, at the end of a character.
    for (const char *at = seen->name; *at && at - seen->name <= bytes; at++)
        bytes += (*at & 0xc0) == 0x80;
    double cpu = 100.0 * (double)seen->cpu_ns / (double)(profile->info.duration_ns ?: 1);
    weight_t queued = 100 * seen->queued / (profile->info.ticks ?: 1);
    struct row row = {
        .cells =
            mem_printf("%*" PRId64 "  %-*.*s  %-8s  %5.1f%%  %6.1Lf%%  ", id_columns, seen->key.tid,
                       bytes, is_task ? bytes : -1, seen->name, seen->state, cpu, queued),
        .name = mem_strdup(profile_text(profile, profile_leaf(profile, stack)->name)),
        .tid = seen->key.tid,
    };
    if (waits)
        remark_on_wait(profile, seen->last, &row.remark);
    else if (seen->last && seen->last->part == PART_QUEUED)
        text_printf(&row.remark, "queued");
    return row;
}

struct sheet table_of_threads(const struct profile *profile, enum thread_order order,
                              bool all_exited)
{
    static const char *const headings[THREAD_ORDER_COUNT] = {
        [BY_CPU] = "    TID  NAME             STATE       CPU*   QUEUED  ",
        [BY_TID] = "   TID*  NAME             STATE        CPU   QUEUED  ",
        [BY_NAME] = "    TID  NAME*            STATE        CPU   QUEUED  ",
        [BY_STATE] = "    TID  NAME             STATE*       CPU   QUEUED  ",
        [BY_QUEUED] = "    TID  NAME             STATE        CPU  QUEUED*  ",
    };
    static const char *const task_headings[THREAD_ORDER_COUNT] = {
        [BY_CPU] = "             ID  NAME                    STATE       CPU*   QUEUED  ",
        [BY_TID] = "            ID*  NAME                    STATE        CPU   QUEUED  ",
        [BY_NAME] = "             ID  NAME*                   STATE        CPU   QUEUED  ",
        [BY_STATE] = "             ID  NAME                    STATE*       CPU   QUEUED  ",
        [BY_QUEUED] = "             ID  NAME                    STATE        CPU  QUEUED*  ",
    };
    bool has_tasks = profile_has_tasks(profile);
    CLEANUP(vec_deinit) sighting_list sightings = {0};
    gather(profile, &sightings);
    size_t by_state[STATE_COUNT] = {0};
    int id_columns = ID_COLUMNS;
    int64_t end_ns =
        has_tasks ? last_tick_end_ns(&profile->info, &sightings) : profile->info.duration_ns;
    vec_each(seen, &sightings) {
        id_columns = has_tasks && seen->key.tid >= 10000000 ? TASK_ID_COLUMNS : id_columns;
        retire_if_stale(profile, end_ns, all_exited, seen);
        by_state[seen->last ? seen->last->state : STATE_UNKNOWN]++;
    }
    qsort_r(sightings.data, sightings.len, sizeof(*sightings.data), compare, &order);

    struct sheet sheet = {
        .sections[0] = {.heading = has_tasks ? task_headings[order] + TASK_ID_COLUMNS - id_columns
                                             : headings[order],
                        .name_heading = "NOW"}};
    struct section *section = &sheet.sections[0];
    text_printf(&section->title, "%s: %zu running", has_tasks ? "Tasks" : "Threads",
                by_state[STATE_RUNNING]);
    for (enum thread_state state = STATE_SLEEPING; state < STATE_COUNT; state++)
        if (by_state[state])
            text_printf(&section->title, ", %zu %s", by_state[state], thread_state_name(state));
    vec_each(seen, &sightings)
        vec_push(&section->rows, row_of(profile, seen, id_columns));
    return sheet;
}
