#include "pmp/hang/gather/children.h"

#include "pmp/hang/gather/processes.h"

#include <sys/wait.h>

static pid_t id_at_level(pid_t pid, const char *field, int level)
{
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/status", pid);
    return proc_id_at_level(status, field, level);
}

struct wanted_child {
    int level;
    pid_t pid, group; // as the parent knows them; 0 for any
    bool is_vforked;
};

static struct wanted_child read_wanted_child(const struct snapshot_thread *thread)
{
    enum { BY_PIDFD = 3 };
    const struct syscall *call = &thread->blocked.call;
    int first = (int)call->arguments[0], second = (int)call->arguments[1];
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/status", thread->pid);
    struct wanted_child wanted = {.level = proc_namespace_level(status)};
    pid_t own_group = proc_id_at_level(status, "NSpgid", wanted.level);
    if (syscall_is(call->number, "wait4")) {
        wanted.pid = first > 0 ? first : 0;
        wanted.group = first == 0 ? own_group : first < -1 && first != INT32_MIN ? -first : 0;
    } else if (syscall_is(call->number, "waitid") && first == BY_PIDFD) {
        char info[512];
        proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", thread->tid, second);
        wanted = (struct wanted_child){.pid = (pid_t)strtol(proc_field(info, "Pid"), NULL, 10)};
    } else if (syscall_is(call->number, "waitid")) {
        wanted.pid = first == P_PID ? second : 0;
        wanted.group = first == P_PGID ? second ?: own_group : 0;
    } else {
        wanted.is_vforked = !syscall_is(call->number, "rt_sigsuspend");
    }
    return wanted;
}

void children_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                           const struct snapshot_thread *thread, struct wait *wait)
{
    struct wanted_child wanted = read_wanted_child(thread);
    process_list_read(&cache->processes);
    vec_each(child, &cache->processes.rows)
        if (child->parent == thread->pid && (!wanted.is_vforked || child->has_not_execed) &&
            (!wanted.pid || id_at_level(child->pid, "NSpid", wanted.level) == wanted.pid) &&
            (!wanted.group || id_at_level(child->pid, "NSpgid", wanted.level) == wanted.group))
            process_add_as_holder(snapshot, child->pid, &wait->holders);
    if (wait->kind != WAITS_CHILD || !wait->holders.len)
        return;
    const struct snapshot_process *parent = snapshot_process(snapshot, thread->pid);
    // Another thread could start one more child.
    wait->is_certain = wanted.pid || wanted.is_vforked || parent->thread_count == 1;
    wait->children.count = wait->holders.len;
    wait->children.is_vfork = wanted.is_vforked;
}

bool children_include_other(struct proc_cache *cache, pid_t parent, const holder_list *holders)
{
    size_t children = 0, holding = 0;
    process_list_read(&cache->processes);
    vec_each(child, &cache->processes.rows) {
        if (child->parent != parent)
            continue;
        children++;
        vec_each(holder, holders)
            holding += holder->pid == child->pid;
    }
    return holding < children;
}
