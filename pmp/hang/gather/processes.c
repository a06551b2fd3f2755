#include "pmp/hang/gather/processes.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

// Looks where systemd and container runtimes mount the two versions of cgroups.
static bool is_frozen(pid_t pid)
{
    CLEANUP(text_deinit) struct text groups = {0};
    proc_read_all(&groups, PROC_STATUS_SIZE, "/proc/%d/cgroup", pid);
    static const struct {
        const char *controller, *mount, *file, *sign;
    } places[] = {
        {":freezer:", "/freezer", "freezer.state", "FROZEN"},
        {"0::", "", "cgroup.events", "frozen 1"},
        {"0::", "/unified", "cgroup.events", "frozen 1"},
    };
    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        const char *group = strstr(text_str(&groups), places[i].controller);
        if (!group)
            continue;
        group += strlen(places[i].controller);
        CLEANUP(free_ptr)
        char *path = mem_printf("/sys/fs/cgroup%s%.*s/%s", places[i].mount,
                                (int)strcspn(group, "\n"), group, places[i].file);
        CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
        char state[256];
        if (proc_reread(fd, state, sizeof(state)) && strstr(state, places[i].sign))
            return true;
    }
    return false;
}

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : -1;
}

struct snapshot_process *process_read(struct snapshot *snapshot, pid_t pid)
{
    struct snapshot_process *process = snapshot_process(snapshot, pid);
    char status[PROC_STATUS_SIZE];
    struct proc_stat stat;
    if (process || !proc_read_stat(pid, &stat) ||
        !proc_read(status, sizeof(status), "/proc/%d/status", pid))
        return process;
    uint64_t caught = strtoull(proc_field(status, "SigCgt"), NULL, 16);
    const char *ids = proc_field(status, "NSpid");
    process = snapshot_add_process(snapshot, pid, stat.name);
    process->thread_count = stat.thread_count;
    process->is_zombie = proc_stat_has_exited(&stat);
    process->is_frozen = is_frozen(pid);
    process->is_nested = ids[strcspn(ids, "\t\n")] == '\t';
    process->catches_alarm = caught >> (SIGALRM - 1) & 1;
    process->catches_child = caught >> (SIGCHLD - 1) & 1;
    process->tracer = (pid_t)strtol(proc_field(status, "TracerPid"), NULL, 10);
    process->cpu_before_ns = process_cpu_ns(pid);
    CLEANUP(text_deinit) struct text command = {0};
    guard_read_command(pid, &command);
    process->command = snapshot_string(snapshot, text_str(&command));
    return process;
}

struct snapshot_thread *thread_read(struct snapshot *snapshot, pid_t pid, pid_t tid)
{
    struct snapshot_thread *thread = snapshot_thread(snapshot, tid);
    struct proc_stat stat;
    if (thread || !process_read(snapshot, pid) || !proc_read_stat(tid, &stat) ||
        proc_stat_is_dead(&stat))
        return thread;
    thread = snapshot_add_thread(snapshot, pid, tid, stat.name);
    thread->state = proc_stat_state(&stat);
    return thread;
}

bool thread_read_call(const struct snapshot_thread *thread, struct proc_syscall *call)
{
    char text[256];
    if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/syscall", thread->pid, thread->tid) ||
        !proc_parse_syscall(text, call))
        return false;
    struct live_target live = guarded_target(thread->pid, thread->tid);
    struct code_reader memory = target_code(&live.target);
    call->call.number = syscall_real_number(&call->call, call->pc, &memory);
    return true;
}

void process_add_as_holder(struct snapshot *snapshot, pid_t pid, holder_list *holders)
{
    vec_each(holder, holders)
        if (holder->pid == pid)
            return;
    const struct snapshot_process *process = process_read(snapshot, pid);
    if (process)
        vec_push(holders, (struct holder){pid, process->thread_count == 1 ? pid : 0});
}
