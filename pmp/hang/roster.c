#include "collapse/base/clock.h"
#include "pmp/hang/examine.h"
#include "pmp/hang/guard.h"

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

// The verdict is made of lines, so no name may hold a control code.
static void copy_name(char to[PROC_NAME_SIZE], const char *name)
{
    CLEANUP(text_deinit) struct text clean = {0};
    text_append_clean(&clean, name, strlen(name));
    snprintf(to, PROC_NAME_SIZE, "%s", text_str(&clean));
}

int64_t roster_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : -1;
}

struct hang_process *roster_process(struct hang *hang, pid_t pid)
{
    struct hang_process *process = (void *)int_map_get(&hang->process_by_pid, pid);
    char status[PROC_STATUS_SIZE];
    struct proc_stat stat;
    if (process || !proc_read_stat(pid, &stat) ||
        !proc_read(status, sizeof(status), "/proc/%d/status", pid))
        return process;
    uint64_t caught = strtoull(proc_field(status, "SigCgt"), NULL, 16);
    const char *ids = proc_field(status, "NSpid");
    process = mem_zeroed(1, sizeof(*process));
    *process = (struct hang_process){
        .pid = pid,
        .thread_count = stat.thread_count,
        .is_zombie = proc_stat_is_dead(&stat) && stat.thread_count <= 1,
        .is_frozen = is_frozen(pid),
        .is_nested = ids[strcspn(ids, "\t\n")] == '\t',
        .catches_alarm = caught >> (SIGALRM - 1) & 1,
        .catches_child = caught >> (SIGCHLD - 1) & 1,
        .cpu_ns = roster_cpu_ns(pid),
        .tracer = (pid_t)strtol(proc_field(status, "TracerPid"), NULL, 10),
    };
    copy_name(process->name, stat.name);
    vec_push(&hang->processes, process);
    int_map_set(&hang->process_by_pid, pid, (uintptr_t)process);
    guard_read_command(pid, &process->command);
    return process;
}

static enum thread_state state_from_letter(char letter)
{
    return letter == 'R'                    ? STATE_RUNNING
           : letter == 'D'                  ? STATE_DISK
           : letter == 'T' || letter == 't' ? STATE_STOPPED
                                            : STATE_SLEEPING;
}

struct hang_thread *roster_thread(struct hang *hang, pid_t pid, pid_t tid)
{
    struct hang_thread *thread = roster_find(hang, (struct holder){pid, tid});
    struct hang_process *process = roster_process(hang, pid);
    struct proc_stat stat;
    if (thread || !process || !proc_read_stat(tid, &stat) || proc_stat_is_dead(&stat))
        return thread;
    thread = mem_zeroed(1, sizeof(*thread));
    *thread = (struct hang_thread){
        .process = process,
        .tid = tid,
        .state = state_from_letter(stat.state),
        .activity = stat.state == 'R' ? ACTIVITY_WORKING : ACTIVITY_BLOCKED,
        .blocked = {.is_running = true, .call.number = -1},
    };
    copy_name(thread->name, stat.name);
    vec_push(&hang->threads, thread);
    int_map_set(&hang->thread_by_tid, tid, (uintptr_t)thread);
    return thread;
}

struct hang_thread *roster_find(const struct hang *hang, struct holder holder)
{
    return (void *)int_map_get(&hang->thread_by_tid, holder.tid);
}

static void map_inner_tids(struct hang_process *process)
{
    CLEANUP(close_fd) int dir = proc_open("/proc/%d/task", process->pid);
    CLEANUP(vec_deinit) pid_list tids = {0};
    proc_list_ids(dir, &tids);
    char status[PROC_STATUS_SIZE];
    vec_each(tid, &tids)
        if (proc_read(status, sizeof(status), "/proc/%d/task/%d/status", process->pid, *tid))
            int_map_set(&process->tid_by_inner, proc_inner_id(status), *tid);
}

pid_t roster_outer_tid(struct hang_process *process, pid_t inner_tid)
{
    if (process->is_nested && !process->tid_by_inner.count)
        map_inner_tids(process);
    pid_t tid =
        process->is_nested ? (pid_t)int_map_get(&process->tid_by_inner, inner_tid) : inner_tid;
    char text[PROC_STAT_SIZE];
    struct proc_stat stat;
    return proc_read(text, sizeof(text), "/proc/%d/task/%d/stat", process->pid, tid) &&
                   proc_parse_stat(text, &stat) && !proc_stat_is_dead(&stat)
               ? tid
               : 0;
}

void roster_add_holder(struct hang *hang, struct wait *wait, pid_t pid)
{
    vec_each(holder, &wait->holders)
        if (holder->pid == pid)
            return;
    const struct hang_process *process = roster_process(hang, pid);
    if (process)
        vec_push(&wait->holders, (struct holder){pid, process->thread_count == 1 ? pid : 0});
}

bool roster_read_call(const struct hang_thread *thread, struct proc_syscall *call)
{
    pid_t pid = thread->process->pid;
    char text[256];
    if (!proc_read(text, sizeof(text), "/proc/%d/task/%d/syscall", pid, thread->tid) ||
        !proc_parse_syscall(text, call))
        return false;
    if (syscall_is_restart(call->call.number)) {
        uint8_t code[SYSCALL_CODE_SIZE];
        size_t size =
            guard_read_memory(pid, thread->tid, call->pc - sizeof(code), code, sizeof(code));
        call->call.number = syscall_before_restart(&call->call, code, size);
    }
    return true;
}

bool thread_read(const struct hang_thread *thread, uint64_t addr, void *buffer, size_t size)
{
    return guard_read_memory(thread->process->pid, thread->tid, addr, buffer, size) == size;
}
