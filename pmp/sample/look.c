// One read of /proc/PID/task/TID/syscall decides between running and blocked. It comes before any
// other work, since pmp's own turn on a CPU soon changes what the target does. Nothing overturns
// it: with a second look, threads that switch often would seem to run more than they do.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

#include <errno.h>

// In a process of no more threads than this, each one's state is read on every tick.
enum { FEW_THREADS = 32 };

static void observe_unreadable(struct sampler *sampler, struct task *task)
{
    task->anchor = ANCHOR_NONE;
    if (!task->is_gone)
        task_observe_plain(sampler, task, task->state ? task->state : STATE_SLEEPING, NULL, 0);
}

// Without CAP_SYS_PTRACE, being attached while a setuid program is executed costs that program its
// privilege. A process that has just been forked is the likeliest to exec.
static bool may_exec_soon(const struct sampler *sampler, const struct task *task)
{
    return !sampler->is_privileged && task->stat.has_not_execed && !task->stat.is_thread &&
           task->process->found_ns && sampler->now_ns - task->process->found_ns < 20 * NS_PER_MS;
}

static void stop_for_stack(struct sampler *sampler, struct task *task)
{
    if (sampler->config.stop_all)
        task->awaits_stop_all = true;
    else if (hold_begin(sampler, task))
        hold_await_briefly(sampler, task);
}

void look_by_stopping(struct sampler *sampler, struct task *task, enum thread_state state)
{
    // A busy event loop is often caught entering its wait, but seldom this often in a row.
    enum { SUSPICIOUS_RESTARTS = 3 };
    if (may_exec_soon(sampler, task) ||
        (state == STATE_RUNNING && restart_spares(task, SUSPICIOUS_RESTARTS))) {
        task_observe_plain(sampler, task, state, &missed_stack, 0);
        return;
    }
    task_observe_plain(sampler, task, state, NULL, CLAIM_NEXT_STOP);
    stop_for_stack(sampler, task);
}

bool look_needs_no_stack(struct sampler *sampler, struct task *task, enum thread_state state)
{
    static const struct stack kernel_worker_stack = {.end = STACK_COMPLETE};
    const struct stack *stack = task->stat.is_io_worker ? &kernel_worker_stack
                                : task->stat.is_exiting ? &missed_stack
                                                        : NULL;
    bool is_wanted = task_wants(sampler, task, state);
    if (is_wanted && task->process->space.start.is_32_bit)
        notes_add(sampler->notes,
                  "%s is a 32-bit program, and pmp unwinds only " MACHINE_NAME
                  ": its samples count as lost",
                  task->process->name);
    else if (is_wanted && !stack)
        return false;
    task_observe_plain(sampler, task, state, is_wanted ? stack : NULL, 0);
    return true;
}

// False if the thread has ended.
static bool read_live_stat(struct sampler *sampler, struct task *task)
{
    if (!task_read_stat(sampler, task)) {
        observe_unreadable(sampler, task);
        return false;
    }
    if (!proc_stat_is_dead(&task->stat))
        return true;
    if (task->is_attached)
        hold_cancel(sampler, task, true);
    task_observe_plain(sampler, task, STATE_UNKNOWN, NULL, 0);
    return false;
}

static void look_at_blocked(struct sampler *sampler, struct task *task, bool is_fresh)
{
    // It may have woken since the look, or have stopped for pmp.
    enum thread_state state = task_stat_state(task);
    if (state == STATE_RUNNING || (task->is_attached && task->stat.state == 't'))
        state = task->blocked.call.number < 0 ? STATE_DISK : STATE_SLEEPING;
    task->blocked_state = state;
    peek_real_syscall(task, &task->blocked);
    task->last_wait = task->blocked;
    if (look_needs_no_stack(sampler, task, state)) {
        // It may have run before its schedstat was read, and then it is not blocked under that.
        task->anchor = is_fresh || task->stat.state != 'R' ? ANCHOR_BLOCKED : ANCHOR_NONE;
    } else if (sampler->config.stop_all && state != STATE_DISK &&
               tracer_stop_is_harmless(task->tid, &task->blocked.call)) {
        look_by_stopping(sampler, task, state);
    } else if (peek_stack(sampler, task, state, is_fresh)) {
        stop_for_stack(sampler, task);
    }
}

// `is_fresh` says that `task->blocked` was read after `task->schedstat`.
static void act_on_look(struct sampler *sampler, struct task *task, bool has_stat, bool is_fresh)
{
    if (task->blocked.is_running) {
        if (!look_needs_no_stack(sampler, task, STATE_RUNNING))
            look_by_stopping(sampler, task, STATE_RUNNING);
        if (!has_stat)
            task_read_stat(sampler, task);
    } else if (has_stat || read_live_stat(sampler, task)) {
        look_at_blocked(sampler, task, is_fresh);
    }
}

// For a thread that is new, in a young process, or out of the ordinary.
static void look_with_care(struct sampler *sampler, struct task *task)
{
    if (task->is_attached && !tracer_is_attached(task->tid, task->process->pid))
        hold_cancel(sampler, task, true);
    process_verify(sampler, task, clock_now_ns());
    if (!read_live_stat(sampler, task))
        return;
    // Between the look and the stop there is no time for this.
    if (task->stat.state == 'R' && task_wants(sampler, task, STATE_RUNNING))
        process_prepare(sampler, task->process);
    // Until it stops it runs none of the program's code, so the stack to come holds for this tick.
    if (task->is_attached && (task->stat.state != 'D' || task->process->is_blind)) {
        task_restate(sampler, task, task->stat.state == 't' ? task->state : task_stat_state(task));
    } else if (task->process->is_blind) {
        blind_look(sampler, task);
    } else if (task_read_syscall(sampler, task, &task->blocked)) {
        // It may have blocked since its state was read.
        act_on_look(sampler, task, task->blocked.is_running || task->stat.state != 'R', true);
    } else if (errno == EPERM || errno == EACCES) {
        blind_begin(sampler, task);
    } else {
        observe_unreadable(sampler, task);
    }
}

static bool is_ordinary(const struct sampler *sampler, const struct task *task)
{
    return task->state != STATE_UNKNOWN && !task->is_attached && !task->process->is_blind &&
           !process_is_young(task->process, sampler->now_ns);
}

// schedstat proves the stack but not the state: it does not move when a thread is woken, only when
// the thread gets a CPU.
static bool needs_state_read(const struct task *task)
{
    if (task->anchor == ANCHOR_RELEASED)
        return false;
    return task->anchor != ANCHOR_BLOCKED || task->waits_for_cpu ||
           task->process->tasks.len <= FEW_THREADS || task->is_busy;
}

static void note_activity(struct sampler *sampler, struct task *task, struct proc_schedstat now)
{
    enum { NOTICEABLE_SHARE = 200, BUSY_TICKS = 10 };
    if (task->has_schedstat) {
        int64_t since_ns = sampler->now_ns - task->ran_ns;
        task->waits_for_cpu =
            now.wait_ns - task->schedstat.wait_ns > (uint64_t)since_ns / NOTICEABLE_SHARE;
        bool was_busy = task->is_busy;
        task->is_busy = since_ns < BUSY_TICKS * sampler->config.ledger.interval_ns;
        // One wake can show on two ticks.
        if (task->ran_ns && since_ns > 3 * sampler->config.ledger.interval_ns)
            task->slept_ns = since_ns;
        else if (was_busy)
            task->slept_ns = 0;
        task->ran_ns = sampler->now_ns;
    } else {
        task->first_schedstat = now;
        task->booked_run_ns = now.run_ns;
    }
    struct proc_schedstat before = task->schedstat;
    task->has_schedstat = true;
    task->schedstat = now;
    restart_note_activity(task, before);
}

// For a thread that has not run. Returns false if it needs a stack after all.
static bool repeat_sample(struct sampler *sampler, struct task *task,
                          const struct proc_syscall *seen)
{
    if (!seen)
        return true;
    enum thread_state state = seen->is_running ? STATE_RUNNING : task->blocked_state;
    if (!task->has_stack && task_wants(sampler, task, state))
        return false;
    task_restate(sampler, task, state);
    return true;
}

static void look(struct sampler *sampler, struct task *task)
{
    struct proc_syscall seen;
    struct proc_schedstat now;
    bool ordinary = is_ordinary(sampler, task);
    bool has_looked = (ordinary || task->anchor == ANCHOR_BLOCKED) && needs_state_read(task) &&
                      task_read_syscall(sampler, task, &seen);
    if (!task_read_schedstat(sampler, task, &now)) {
        observe_unreadable(sampler, task);
        return;
    }
    if (!task->has_schedstat || memcmp(&now, &task->schedstat, sizeof(now)) != 0)
        note_activity(sampler, task, now);
    else if ((task->is_attached && task->state == STATE_RUNNING) ||
             (task->anchor != ANCHOR_NONE &&
              repeat_sample(sampler, task, has_looked ? &seen : NULL)))
        return;

    task->anchor = ANCHOR_NONE;
    if (ordinary && (has_looked || task_read_syscall(sampler, task, &seen))) {
        task->blocked = seen;
        act_on_look(sampler, task, false, !has_looked);
    } else {
        look_with_care(sampler, task);
    }
    if (task->schedstat.run_ns > task->booked_run_ns)
        ledger_add_cpu(sampler->ledger, task->account,
                       (int64_t)(task->schedstat.run_ns - task->booked_run_ns));
    task->booked_run_ns = task->schedstat.run_ns;
}

// At real-time priority, a long tick would keep the target's threads off this CPU.
static void yield_if_tick_is_long(struct sampler *sampler)
{
    enum { LOOKS_PER_CHECK = 16 };
    if (++sampler->looks % LOOKS_PER_CHECK == 0 && sampler->punctuality.outranks &&
        !sampler->attached.len && clock_now_ns() - sampler->now_ns > NS_PER_MS)
        punctual_yield(&sampler->punctuality);
}

void look_at(struct sampler *sampler, struct task *task)
{
    yield_if_tick_is_long(sampler);
    if (sampler->attached.len && !sampler->config.stop_all)
        hold_serve_stopped(sampler);
    if (task->capture)
        capture_unwind_all(sampler);
    task->looked_ns = sampler->now_ns;
    if (!sampler->proc_shows_waits) {
        look_with_care(sampler, task);
        return;
    }
    uint64_t run_ns_before = task->schedstat.run_ns;
    look(sampler, task);
    task->ticks_running += task->state == STATE_RUNNING;
    quiet_review(sampler, task, task->schedstat.run_ns - run_ns_before);
}
