#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"
#include "pmp/trace/refusal.h"

#include <errno.h>
#include <sched.h>

// A thread that takes longer than this to stop was waiting for a CPU.
static const int64_t prompt_stop_ns = 200 * NS_PER_US;

bool hold_explain_refusal(struct sampler *sampler, struct task *task)
{
    struct process *process = task->process;
    char status[PROC_STATUS_SIZE];
    struct proc_stat tracer;
    if (!proc_read(status, sizeof(status), "/proc/%d/task/%d/status", process->pid, task->tid) ||
        !task_read_stat(sampler, task) || task->stat.is_exiting)
        return false;
    if (process->is_refused)
        return true;
    pid_t tracer_id = (pid_t)strtol(proc_field(status, "TracerPid"), NULL, 10);
    CLEANUP(error_destroy_at_exit) struct error *err = refusal_check(process->pid);
    if (tracer_id && proc_read_stat(tracer_id, &tracer))
        notes_add(sampler->notes,
                  "process %d is already traced by %s (pid %d): its blocked threads are read, and "
                  "its running ones count as lost",
                  process->pid, tracer.name, tracer_id);
    else if (err)
        notes_add(sampler->notes, "%s", err->message);
    process->is_refused = tracer_id || err;
    return true;
}

bool hold_begin(struct sampler *sampler, struct task *task)
{
    if (task->is_attached)
        return true;
    // The first walk may be a live one, too.
    if (task->needs_live_walk || sampler->config.walks_live || !task->stack_top)
        process_prepare(sampler, task->process);
    capture_reserve(sampler);
    int code = tracer_interrupt(task->tid, task->process->pid, &sampler->attached);
    if (code) {
        bool is_lost = code != ESRCH && hold_explain_refusal(sampler, task);
        ledger_settle(sampler->ledger, task->account, CLAIM_NEXT_STOP,
                      is_lost ? NULL : &missed_stack);
        return false;
    }
    task->interrupted_ns = clock_now_ns();
    task->wait_ns_at_interrupt = task->schedstat.wait_ns;
    task->interrupted_in_tick = sampler->ticks;
    task->is_attached = true;
    task->attached_index = sampler->attached.len;
    vec_push(&sampler->attached, task->tid);
    sampler->attentive_ns = task->interrupted_ns;
    return true;
}

static void forget_attachment(struct sampler *sampler, struct task *task)
{
    pid_t last = sampler->attached.data[--sampler->attached.len];
    struct task *moved = (struct task *)int_map_get(&sampler->task_by_tid, last);
    sampler->attached.data[task->attached_index] = last;
    if (moved)
        moved->attached_index = task->attached_index;
    task->is_attached = false;
    sampler->attentive_ns = sampler->attached.len ? clock_now_ns() : 0;
}

void hold_cancel(struct sampler *sampler, struct task *task, bool has_ended)
{
    if (has_ended)
        tracer_is_attached(task->tid, task->process->pid);
    forget_attachment(sampler, task);
    task->anchor = ANCHOR_NONE;
    ledger_settle(sampler->ledger, task->account, CLAIM_NEXT_STOP,
                  has_ended ? &missed_stack : NULL);
}

bool hold_take_registers(struct task *task, const struct wait_event *event, struct cpu_state *user)
{
    if (!tracer_take_registers(event, user))
        return false;
    restart_note_stop(task, user);
    return true;
}

void hold_release(struct sampler *sampler, struct task *task, const struct wait_event *event,
                  int64_t since_ns)
{
    // The thread may take pmp's CPU as soon as it is free.
    sampler->released_ns = clock_now_ns();
    tracer_release(event);
    forget_attachment(sampler, task);
    task->stops++;
    int64_t hold_ns = sampler->released_ns - since_ns;
    ledger_note_hold(sampler->ledger, hold_ns);
    if (hold_ns > sampler->longest_hold_ns)
        sampler->longest_hold_ns = hold_ns;
}

// Reading schedstat lengthens the hold, so it is done only where it can save a later stop: for a
// thread that competes for a CPU, and for a blocked one whose registers are to be used again.
// Returns when the thread began to be held up by pmp.
static int64_t anchor_at_stop(struct sampler *sampler, struct task *task)
{
    int64_t now_ns = clock_now_ns();
    bool is_late = now_ns - task->interrupted_ns > prompt_stop_ns;
    task->anchor = ANCHOR_NONE;
    sampler->last_stop_was_late = is_late;
    task->times_scheduled_at_stop = 0;
    if ((!is_late && task->state == STATE_RUNNING) || !sampler->proc_shows_waits ||
        !task_read_schedstat(sampler, task, &task->schedstat))
        return task->interrupted_ns;
    task->times_scheduled_at_stop = task->schedstat.times_scheduled;
    if (task->state == STATE_RUNNING)
        task->anchor = ANCHOR_RELEASED;
    // It would have waited for a CPU, or in the kernel, anyway.
    int64_t stopped_ns =
        task->interrupted_ns + (int64_t)(task->schedstat.wait_ns - task->wait_ns_at_interrupt);
    return !is_late                                              ? task->interrupted_ns
           : stopped_ns < now_ns && task->state == STATE_RUNNING ? stopped_ns
                                                                 : now_ns;
}

static void serve(struct sampler *sampler, const struct wait_event *event)
{
    struct task *task = (struct task *)int_map_get(&sampler->task_by_tid, event->tid);
    bool is_expected = task && task->is_attached;
    struct cpu_state user;
    if (event->kind == WAIT_GONE) {
        if (is_expected)
            hold_cancel(sampler, task, true);
    } else if (!is_expected) {
        // It has taken the leader's id in an exec.
        tracer_take_registers(event, &user);
        tracer_release(event);
    } else if (hold_take_registers(task, event, &user)) {
        int64_t since_ns = anchor_at_stop(sampler, task);
        capture_take(sampler, task, &user);
        hold_release(sampler, task, event, since_ns);
    }
}

void hold_serve_stopped(struct sampler *sampler)
{
    struct wait_event event;
    while (tracer_poll(&event))
        serve(sampler, &event);
    if (sampler->attached.len)
        sampler->attentive_ns = clock_now_ns();
}

// Waking from sleep would take pmp longer than the rest of the hold, so it spins; but on the
// thread's own CPU that would only keep the thread from stopping.
void hold_await_briefly(struct sampler *sampler, struct task *task)
{
    // The thread needs about this long to stop anyway.
    process_verify(sampler, task, task->interrupted_ns);
    bool shares_cpu = task->stat.cpu == sched_getcpu();
    int64_t until_ns = task->interrupted_ns + (shares_cpu ? prompt_stop_ns : 60 * NS_PER_US);
    for (int64_t now_ns;
         task->is_attached && sampler->attached.len == 1 && (now_ns = clock_now_ns()) < until_ns;) {
        if (shares_cpu)
            hold_sleep(until_ns - now_ns);
        hold_serve_stopped(sampler);
    }
}

void hold_sleep(int64_t duration_ns)
{
    sigset_t wakers;
    sigemptyset(&wakers);
    sigaddset(&wakers, SIGCHLD);
    sigaddset(&wakers, SAMPLER_WAKE_SIGNAL);
    struct timespec timeout = timespec_from_ns(duration_ns);
    sigtimedwait(&wakers, NULL, &timeout);
}
