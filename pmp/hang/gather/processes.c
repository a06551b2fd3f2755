#include "pmp/hang/gather/processes.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/process_list.h"
#include "pmp/proc/freezer.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

int64_t process_cpu_ns(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_read_ns(clock) : -1;
}

// Whether alarm() was called cannot be seen, nor whether a timer is set.
static uint64_t timer_signals(pid_t pid)
{
    enum { LONGEST = 1 << 20 };
    CLEANUP(text_deinit) struct text timers = {0};
    proc_read_all(&timers, LONGEST, "/proc/%d/timers", pid);
    uint64_t signals = signal_bit(SIGALRM);
    for (const char *at = text_str(&timers); *(at = proc_field(at, "signal"));) {
        long number = strtol(at, NULL, 10);
        signals |= number > 0 && number < NSIG ? signal_bit((int)number) : 0;
    }
    return signals;
}

void process_refresh(struct snapshot_process *process)
{
    char status[PROC_STATUS_SIZE];
    struct proc_stat stat;
    if (!proc_read_stat(process->pid, &stat) ||
        !proc_read(status, sizeof(status), "/proc/%d/status", process->pid))
        return;
    // gVisor does not say, so there any signal may have a handler.
    const char *handled = proc_field(status, "SigCgt");
    uint64_t caught = *handled ? strtoull(handled, NULL, 16) : UINT64_MAX;
    // libc keeps two signals for cancelling threads and changing their ids.
    caught &= ~(signal_bit(32) | signal_bit(33));
    process->thread_count = stat.thread_count;
    process->is_zombie = proc_stat_has_exited(&stat);
    process->has_dead_leader = proc_stat_is_dead(&stat);
    process->is_frozen = freezer_holds(process->pid);
    process->is_nested = proc_status_is_nested(status);
    process->catches_any_signal = caught;
    process->catches_child = caught & signal_bit(SIGCHLD);
    process->catches_timer = caught & timer_signals(process->pid);
    pid_t tracer = (pid_t)strtol(proc_field(status, "TracerPid"), NULL, 10);
    process->tracer = tracer == gettid() ? 0 : tracer;
}

struct snapshot_process *process_read(struct snapshot *snapshot, pid_t pid)
{
    struct snapshot_process *process = snapshot_process(snapshot, pid);
    struct proc_stat stat;
    if (process || !proc_read_stat(pid, &stat))
        return process;
    process = snapshot_add_process(snapshot, pid, stat.name);
    process->start_ticks = stat.start_ticks;
    process->initial_sp = stat.initial_sp;
    process->cpu_before_ns = process_cpu_ns(pid);
    process_refresh(process);
    CLEANUP(text_deinit) struct text command = {0};
    guard_read_command(pid, &command);
    process->command = snapshot_string(snapshot, text_str(&command));
    return process;
}

struct snapshot_thread *thread_read(struct snapshot *snapshot, pid_t pid, pid_t tid)
{
    struct snapshot_thread *thread = snapshot_thread(snapshot, tid);
    struct proc_stat stat;
    if (thread || !process_read(snapshot, pid) || !proc_read_thread_stat(pid, tid, &stat) ||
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
