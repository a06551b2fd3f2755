#include "pmp/trace/tracer.h"

#include "pmp/target/live.h"
#include "pmp/trace/forgotten_call.h"
#include "pmp/trace/job.h"
#include "pmp/trace/reaper.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct trace_event trace_event_decode(const siginfo_t *info)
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
static volatile sig_atomic_t seize_has_lasted; // since the last signal
static timer_t watchdog;
static bool has_watchdog;

// Those that were killed while attached stay so until pmp reaps them.
static pid_list dying_tids;

static void reap_dying(void)
{
    struct trace_event event;
    size_t kept = 0;
    vec_each(tid, &dying_tids)
        if (!tracer_poll_thread(*tid, &event))
            dying_tids.data[kept++] = *tid;
    dying_tids.len = kept;
}

static void reap_attached(int signal)
{
    (void)signal;
    int saved = errno;
    struct trace_event event;
    reap_dying();
    // With thousands attached this takes longer than the period, so only a seize that lasts gets
    // it.
    for (size_t i = 0; seize_has_lasted && i < watchdog_tids->len; i++)
        tracer_poll_thread(watchdog_tids->data[i], &event);
    seize_has_lasted = !seize_has_lasted;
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
    vec_deinit(&dying_tids);
}

int tracer_attach(pid_t tid, const pid_list *attached)
{
    watchdog_tids = attached;
    seize_has_lasted = false;
    reap_dying();
    bool may_deadlock = attached->len || dying_tids.len;
    if (may_deadlock)
        mask_watchdog(SIG_UNBLOCK);
    int code = ptrace(PTRACE_SEIZE, tid, 0, 0) < 0 ? errno : 0;
    if (may_deadlock)
        mask_watchdog(SIG_BLOCK);
    return code;
}

void tracer_note_dying(pid_t tid)
{
    vec_push(&dying_tids, tid);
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

// gVisor's report of a stop does not say which kind it is. False if the thread has been killed
// since.
static bool complete_stop_report(siginfo_t *info)
{
    siginfo_t cause;
    if (info->si_code == CLD_TRAPPED || info->si_code == CLD_STOPPED)
        return true;
    if (ptrace(PTRACE_GETSIGINFO, info->si_pid, 0, &cause) < 0)
        return false;
    info->si_code = CLD_TRAPPED;
    info->si_status = cause.si_code >> 8 == PTRACE_EVENT_STOP ? cause.si_code : cause.si_signo;
    return true;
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
    if (!reaper_is_death(&info) && !complete_stop_report(&info))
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

static enum call_fate find_fate(pid_t pid, const struct trace_event *event, struct cpu_state *cpu,
                                const struct syscall *seen, struct transfer *transfer)
{
    // Job control does the same to a call with or without pmp.
    if (event->kind == EVENT_GROUP_STOP || job_is_stopped_by(event->signal))
        return FATE_UNTOUCHED;
    if (MACHINE_FORGETS_CALL && !forgotten_call_recall(event->tid, event->signal, cpu))
        return FATE_UNTOUCHED;
    struct call_facts facts = call_facts_read(pid, event->tid, cpu, event->signal);
    *transfer = facts.transfer;
    enum call_fate fate = call_fate_of(&facts);
    return MACHINE_FORGETS_CALL ? forgotten_call_prepare(pid, event->tid, cpu, seen, fate) : fate;
}

static struct cpu_state decode(pid_t pid, const struct trace_event *event, struct iovec set)
{
    struct live_target live = live_target(pid, event->tid);
    struct code_reader memory = target_code(&live.target);
    // A signal of pmp's own comes only in the program's own code.
    bool may_be_in_call = event->kind != EVENT_SIGNAL || event->signal;
    struct cpu_extras extras = {.memory = may_be_in_call ? &memory : NULL};
    struct iovec pointer = {&extras.thread_pointer, sizeof(extras.thread_pointer)};
    if (THREAD_POINTER_NOTE > 0)
        ptrace(PTRACE_GETREGSET, event->tid, (long)THREAD_POINTER_NOTE, &pointer);
    return cpu_state_decode(set.iov_base, set.iov_len, extras);
}

bool tracer_take_registers(pid_t pid, const struct trace_event *event, const struct syscall *seen,
                           struct stopped_thread *thread)
{
    kernel_registers set;
    struct iovec buffer = {&set, sizeof(set)};
    if (ptrace(PTRACE_GETREGSET, event->tid, (long)NT_PRSTATUS, &buffer) < 0)
        return false;
    *thread = (struct stopped_thread){.cpu = decode(pid, event, buffer)};
    thread->fate = find_fate(pid, event, &thread->cpu, seen, &thread->transfer);
    switch (thread->fate) {
    case FATE_UNTOUCHED:
        return true;
    case FATE_REPEATED:
        kernel_registers_repeat_call(&set, &thread->cpu);
        break;
    case FATE_STARTED_OVER:
        kernel_registers_undo_result(&set, &thread->cpu);
        break;
    case FATE_CUT_SHORT:
    case FATE_INTERRUPTED:
        // If it is stopped again before it gets a CPU, that stop has not harmed it.
        kernel_registers_leave_call(&set);
        break;
    }
    ptrace(PTRACE_SETREGSET, event->tid, (long)NT_PRSTATUS, &buffer);
    return true;
}

int tracer_signal_fd(const struct trace_event *event)
{
    siginfo_t cause;
    return ptrace(PTRACE_GETSIGINFO, event->tid, 0, &cause) == 0 &&
                   (cause.si_code == POLL_IN || cause.si_code == POLL_HUP)
               ? cause.si_fd
               : -1;
}

void tracer_release(const struct trace_event *event)
{
    // This fails only if the thread was killed meanwhile, and then its death is reported next.
    if (ptrace(PTRACE_DETACH, event->tid, 0, (long)event->signal) < 0)
        tracer_note_dying(event->tid);
}

bool tracer_is_available(void)
{
    // A process cannot trace itself, and the kernel says so with ESRCH.
    return ptrace(PTRACE_INTERRUPT, getpid(), 0, 0) < 0 && errno == ESRCH;
}
