#include "pmp/sample/newborns.h"

#include "collapse/base/clock.h"

#include <string.h>
#include <unistd.h>

// A child that has lived for longer will probably live on.
static const int64_t youth_ns = NS_PER_S;

static int64_t age_ns(const struct proc_stat *child)
{
    return clock_read_ns(CLOCK_BOOTTIME) -
           (int64_t)child->start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

// Each id is followed by a blank, and the youngest comes last.
static bool read_youngest(char *list, struct proc_stat *child)
{
    char *end = strrchr(list, ' ');
    if (!end)
        return false;
    *end = '\0';
    return proc_read_stat((pid_t)strtol(strrchr(list, ' ') ?: list, NULL, 10), child);
}

void newborns_read(struct newborns *newborns, struct thread_files *files, uint64_t children_faults,
                   int64_t now_ns)
{
    // One read gives the ids that fit a page, which is nearly always all of them.
    char page[4096], *list = page;
    thread_files_read_children(files, page, sizeof(page));
    CLEANUP(text_deinit) struct text all = {0};
    if (strlen(page) > sizeof(page) / 2 &&
        proc_read_all(&all, SIZE_MAX, "/proc/%d/task/%d/children", files->tid, files->tid) &&
        all.len)
        list = all.data;
    uint64_t hash = hash_bytes(list, strlen(list));
    if (newborns->is_read && hash == newborns->list_hash &&
        (!newborns->has_had_child || children_faults == newborns->children_faults))
        return;
    struct proc_stat youngest;
    bool has_child = read_youngest(list, &youngest);
    int64_t changed_ns = newborns->is_read ? now_ns : has_child ? now_ns - age_ns(&youngest) : 0;
    *newborns = (struct newborns){
        .is_read = true,
        .has_child = has_child,
        .has_had_child = has_child || newborns->is_read,
        .list_hash = hash,
        .children_faults = children_faults,
        .changed_ns = changed_ns,
        .has_helper = has_child && youngest.ends_silently,
    };
}

void newborns_find_parents(const pid_list *pids, struct int_map *parents)
{
    const struct timespec moment = timespec_from_ns(30 * NS_PER_MS);
    CLEANUP(int_map_deinit) struct int_map before = {0};
    struct proc_stat stat;
    vec_each(pid, pids)
        if (proc_read_stat(*pid, &stat) && stat.thread_count > 1 && stat.children_faults)
            int_map_set(&before, *pid, stat.children_faults);
    if (before.count)
        nanosleep(&moment, NULL);
    vec_each(pid, pids)
        if (int_map_get(&before, *pid) && proc_read_stat(*pid, &stat) &&
            stat.children_faults != int_map_get(&before, *pid))
            int_map_set(parents, *pid, true);
}

bool newborns_may_come(int64_t found_ns, int64_t now_ns)
{
    return found_ns && now_ns - found_ns < youth_ns;
}

bool newborns_may_exit(const struct newborns *newborns, int64_t now_ns)
{
    return newborns->changed_ns && now_ns - newborns->changed_ns < youth_ns;
}

bool newborns_may_trace(const struct newborns *newborns, int64_t now_ns)
{
    return newborns->has_helper && newborns_may_exit(newborns, now_ns);
}
