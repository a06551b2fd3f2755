#include "pmp/proc/seccomp.h"

#include "pmp/proc/procfs.h"

#include <unistd.h>

struct confinement {
    long filters;
    int namespace_depth; // of its process ids; 0 if it could not be read
};

static struct confinement read_confinement(pid_t tid)
{
    char status[PROC_STATUS_SIZE];
    if (!proc_read(status, sizeof(status), "/proc/%d/task/%d/status", tid, tid))
        return (struct confinement){0};
    struct confinement found = {strtol(proc_field(status, "Seccomp_filters"), NULL, 10),
                                1 + proc_namespace_level(status)};
    if (!found.filters)
        found.filters = strtol(proc_field(status, "Seccomp"), NULL, 10) != 0;
    return found;
}

long seccomp_filter_count(pid_t tid)
{
    return read_confinement(tid).filters;
}

// The nearest ancestor that runs another program: the one that started this, or else the one that
// adopted it. 0 if there is none in sight.
static pid_t find_launcher(pid_t pid)
{
    enum { MOST_FORKS = 32, INIT = 1 };
    struct proc_stat stat, parent;
    if (!proc_read_stat(pid, &stat))
        return 0;
    for (int forks = 0; forks < MOST_FORKS && stat.has_not_execed; forks++) {
        if (!proc_read_stat(stat.parent, &parent) ||
            (parent.initial_sp ? parent.initial_sp != stat.initial_sp : stat.parent == INIT))
            break;
        stat = parent;
    }
    return stat.parent;
}

bool seccomp_has_own_filter(pid_t pid, pid_t tid)
{
    struct confinement thread = read_confinement(tid);
    if (!thread.filters)
        return false;
    struct confinement launcher = read_confinement(find_launcher(pid));
    if (launcher.namespace_depth == thread.namespace_depth)
        return thread.filters > launcher.filters;
    // It was started from outside its container, which adds one filter. If pmp is inside too, it
    // has all that the container brings.
    return thread.filters > launcher.filters + 1 && thread.filters > seccomp_filter_count(gettid());
}
