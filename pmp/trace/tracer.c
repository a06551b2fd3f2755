#include "pmp/trace/tracer.h"

#include "pmp/trace/reaper.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct trace_event trace_event_decode(const siginfo_t *info)
{
    struct trace_event event = {EVENT_GONE, info->si_pid, 0};
    if (info->si_code != CLD_TRAPPED && info->si_code != CLD_STOPPED)
        return event;
    int signal = info->si_status & 0xff;
    if (info->si_status >> 8 == PTRACE_EVENT_STOP)
        event.kind = signal == SIGTRAP ? EVENT_INTERRUPTED : EVENT_GROUP_STOP;
    else
        event = (struct trace_event){EVENT_SIGNAL, info->si_pid, signal};
    return event;
}

// PTRACE_SEIZE waits for an exec in the target to finish, and an exec waits until its process's
// other threads are dead and reaped. If one of those is attached, only pmp can reap it; so a timer
// breaks into a seize that lasts, and does that.
enum { WATCHDOG_SIGNAL = SIGVTALRM, WATCHDOG_PERIOD_NS = 20 * 1000 * 1000 };
static const pid_list *volatile watchdog_tids;
static timer_t watchdog;
static bool has_watchdog;

static void reap_attached(int signal)
{
    (void)signal;
    int saved = errno;
    struct trace_event event;
    vec_each(tid, watchdog_tids)
        tracer_poll_thread(*tid, &event);
    errno = saved;
}

static void mask_watchdog(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, WATCHDOG_SIGNAL);
    pthread_sigmask(how, &set, NULL);
}

void tracer_start(void)
{
    mask_watchdog(SIG_BLOCK);
    sigaction(WATCHDOG_SIGNAL, &(struct sigaction){.sa_handler = reap_attached}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WATCHDOG_SIGNAL};
    event._sigev_un._tid = gettid();
    // While its signal is blocked and pending, the timer costs nothing.
    struct itimerspec period = {{0, WATCHDOG_PERIOD_NS}, {0, WATCHDOG_PERIOD_NS}};
    has_watchdog = timer_create(CLOCK_MONOTONIC, &event, &watchdog) == 0;
    if (has_watchdog)
        timer_settime(watchdog, 0, &period, NULL);
}

void tracer_end(void)
{
    if (has_watchdog)
        timer_delete(watchdog);
}

int tracer_attach_and_interrupt(pid_t tid, pid_t pid, const pid_list *attached)
{
    watchdog_tids = attached;
    if (attached->len)
        mask_watchdog(SIG_UNBLOCK);
    int code = ptrace(PTRACE_SEIZE, tid, 0, 0) < 0 ? errno : 0;
    if (attached->len)
        mask_watchdog(SIG_BLOCK);
    if (code)
        return code;
    return tracer_interrupt_if_attached(tid, pid) ? 0 : ESRCH;
}

bool tracer_interrupt_if_attached(pid_t tid, pid_t pid)
{
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0)
        return true;
    // If it made the exec itself, it now has the leader's id and is attached still. Only a stopped
    // thread can be detached.
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    return false;
}

static bool poll_for(idtype_t type, pid_t tid, struct trace_event *event)
{
    // WNOWAIT leaves a signal with the stopped thread, so that it is delivered even if pmp is
    // killed before it can pass it on.
    siginfo_t info;
    info.si_pid = 0;
    if (waitid(type, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) < 0) {
        *event = (struct trace_event){EVENT_GONE, tid, 0};
        return type == P_PID;
    }
    if (!info.si_pid)
        return false;
    *event = trace_event_decode(&info);
    if (event->kind == EVENT_GONE)
        reaper_reap(&info);
    return true;
}

bool tracer_poll(struct trace_event *event)
{
    return poll_for(P_ALL, 0, event);
}

bool tracer_poll_thread(pid_t tid, struct trace_event *event)
{
    return poll_for(P_PID, tid, event);
}

// Looks at the link's text, since following it could block on the file system behind it.
static bool descriptor_is(pid_t tid, uint64_t fd, const char *prefix)
{
    char path[64], target[32] = "";
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)fd);
    return readlink(path, target, sizeof(target) - 1) > 0 &&
           strncmp(target, prefix, strlen(prefix)) == 0;
}

bool tracer_stop_is_harmless(pid_t tid, const struct syscall *call)
{
    switch (syscall_stop_effect(call)) {
    case STOP_IS_HARMLESS:
        return true;
    case STOP_IS_HARMLESS_ON_PIPE:
        // A read from a pipe or an eventfd has no timeout, and has taken nothing while it waits.
        return descriptor_is(tid, call->arguments[0], "pipe:") ||
               descriptor_is(tid, call->arguments[0], "anon_inode:");
    case STOP_DISTURBS:
        break;
    }
    return false;
}

static bool is_stop_signal(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

// A signal with a handler still gives its EINTR after a restart is asked for, and an ignored one
// interrupts only a traced thread. Job control gives EINTR with or without pmp.
static bool must_repeat_call(const struct trace_event *event, const struct cpu_state *cpu)
{
    if (event->kind == EVENT_GROUP_STOP || is_stop_signal(event->signal) ||
        cpu->outcome != CALL_GIVES_EINTR)
        return false;
    switch (syscall_repeat(cpu->call.number)) {
    case REPEAT_ALWAYS:
        return true;
    case REPEAT_ON_SOCKET:
        // Where the link is forbidden: a read or write that gives EINTR has moved no data.
        errno = 0;
        return descriptor_is(event->tid, cpu->call.arguments[0], "socket:") || errno == EACCES;
    case REPEAT_NEVER:
        break;
    }
    return false;
}

bool tracer_take_registers(const struct trace_event *event, struct cpu_state *cpu)
{
    kernel_registers set;
    struct iovec buffer = {&set, sizeof(set)};
    if (ptrace(PTRACE_GETREGSET, event->tid, (long)NT_PRSTATUS, &buffer) < 0)
        return false;
    *cpu = cpu_state_decode(&set, buffer.iov_len);
    if (must_repeat_call(event, cpu)) {
        kernel_registers_repeat_call(&set);
        ptrace(PTRACE_SETREGSET, event->tid, (long)NT_PRSTATUS, &buffer);
    }
    return true;
}

void tracer_release(const struct trace_event *event)
{
    // This fails only if the thread was killed meanwhile, and then its death is reported next.
    ptrace(PTRACE_DETACH, event->tid, 0, (long)event->signal);
}

bool tracer_is_available(void)
{
    // A process cannot trace itself, and the kernel says so with ESRCH.
    return ptrace(PTRACE_INTERRUPT, getpid(), 0, 0) < 0 && errno == ESRCH;
}
