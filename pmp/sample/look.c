#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"
#include "pmp/trace/refusal.h"

#include <errno.h>

// In a process of no more threads than this, each one's state is read on every tick.
enum { FEW_THREADS = 32 };

static const struct stack missed_stack = {.end = STACK_MISSED};
static const struct stack kernel_worker_stack = {.end = STACK_COMPLETE};

static enum thread_state state_of(const struct proc_stat *stat)
{
    switch (stat->state) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_DISK;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

static void observe_as(struct sampler *sampler, struct task *task, enum thread_state state,
                       const struct stack *stack, uint64_t claim)
{
    long syscall =
        state == STATE_RUNNING || state == STATE_STOPPED ? -1 : task->blocked.call.number;
    task_observe(sampler, task, (struct observation){state, stack, syscall, NULL, claim});
}

static void observe_unreadable(struct sampler *sampler, struct task *task)
{
    task->anchor = ANCHOR_NONE;
    if (!task->is_gone)
        observe_as(sampler, task, task->state ? task->state : STATE_SLEEPING, NULL, 0);
}

// Without CAP_SYS_PTRACE, being attached while a setuid program is executed costs that program its
// privilege. A process that has just been forked is the likeliest to exec.
static bool may_exec_soon(const struct sampler *sampler, const struct task *task,
                          const struct proc_stat *stat)
{
    return !sampler->is_privileged && stat->has_not_execed && !stat->is_thread &&
           task->process->found_ns && sampler->now_ns - task->process->found_ns < 20 * NS_PER_MS;
}

static void stop_for_stack(struct sampler *sampler, struct task *task)
{
    if (sampler->config.stop_all)
        task->awaits_stop_all = true;
    else if (hold_begin(sampler, task))
        hold_await_briefly(sampler, task);
}

static void sample_by_stopping(struct sampler *sampler, struct task *task,
                               const struct proc_stat *stat, enum thread_state state)
{
    if (may_exec_soon(sampler, task, stat)) {
        observe_as(sampler, task, state, &missed_stack, 0);
        return;
    }
    observe_as(sampler, task, state, NULL, CLAIM_NEXT_STOP);
    stop_for_stack(sampler, task);
}

static void observe_32_bit(struct sampler *sampler, struct task *task, enum thread_state state)
{
    notes_add(sampler->notes,
              "%s is a 32-bit program, and pmp unwinds only x86-64: its samples count as lost",
              task->process->name);
    observe_as(sampler, task, state, NULL, 0);
}

// Deals with a thread that has no stack to take, or whose stack is not wanted.
static bool needs_no_stack(struct sampler *sampler, struct task *task, const struct proc_stat *stat,
                           enum thread_state state)
{
    if (!task_wants(sampler, task, state))
        observe_as(sampler, task, state, NULL, 0);
    else if (task->process->space.is_32_bit)
        observe_32_bit(sampler, task, state);
    else if (stat->is_io_worker)
        observe_as(sampler, task, state, &kernel_worker_stack, 0);
    else if (stat->is_exiting)
        observe_as(sampler, task, state, &missed_stack, 0);
    else
        return false;
    return true;
}

static uint64_t voluntary_switches(const struct task *task)
{
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/task/%d/status", task->process->pid, task->tid);
    return strtoull(proc_field(status, "voluntary_ctxt_switches"), NULL, 10);
}

// A timeout that started again at every stop would never fire.
static bool spares_restarted_wait(struct sampler *sampler, struct task *task,
                                  enum thread_state state)
{
    struct restarted_wait *wait = &task->restarted;
    uint64_t switches = voluntary_switches(task);
    if (wait->is_pending && switches && switches <= wait->switches_before + 2) {
        // It has stopped for pmp and gone back to sleep, no more.
        task_restate(sampler, task, state);
        return true;
    }
    // With no count to go by, wait ever longer between stops.
    if (wait->is_pending && !switches && sampler->now_ns - wait->since_ns < wait->spared_ns) {
        observe_as(sampler, task, state, NULL, 0);
        return true;
    }
    int64_t spared_ns = wait->is_pending ? wait->spared_ns * 2 : 20 * NS_PER_MS;
    *wait = (struct restarted_wait){false, switches, sampler->now_ns, switches ? 0 : spared_ns};
    return false;
}

static void look_blindly(struct sampler *sampler, struct task *task, const struct proc_stat *stat)
{
    enum thread_state state = state_of(stat);
    task->blocked = (struct proc_syscall){.is_running = true, .call.number = -1};
    if (needs_no_stack(sampler, task, stat, state) ||
        (state == STATE_SLEEPING && spares_restarted_wait(sampler, task, state)))
        return;
    sample_by_stopping(sampler, task, stat, state);
}

static void go_blind(struct sampler *sampler, struct process *process)
{
    process->is_blind = true;
    CLEANUP(error_destroy_at_exit) struct error *refusal = refusal_check(process->pid);
    if (!refusal)
        notes_add(sampler->notes,
                  "/proc/PID/task/TID/syscall is forbidden, so sleeping threads are stopped too; "
                  "for another user's process, pmp needs CAP_DAC_READ_SEARCH as well");
}

static void look_at_blocked(struct sampler *sampler, struct task *task, struct proc_stat *stat)
{
    // It may have blocked since its state was read.
    if (stat->state == 'R' && !task_read_stat(sampler, task, stat))
        return;
    bool is_ours = task->is_attached && stat->state == 't';
    enum thread_state state = stat->state == 'R' || is_ours ? STATE_SLEEPING : state_of(stat);
    peek_real_syscall(task, &task->blocked);
    if (needs_no_stack(sampler, task, stat, state)) {
        task->anchor = ANCHOR_BLOCKED;
        return;
    }
    if (!sampler->config.stop_all || state == STATE_DISK ||
        !tracer_stop_is_harmless(task->tid, &task->blocked.call)) {
        if (peek_stack(sampler, task, state))
            stop_for_stack(sampler, task);
        return;
    }
    sample_by_stopping(sampler, task, stat, state);
}

static void look_afresh(struct sampler *sampler, struct task *task)
{
    struct proc_stat stat;
    task->anchor = ANCHOR_NONE;
    if (task->is_kept || !task->name[0])
        process_verify(sampler, task, clock_now_ns());
    if (!task_read_stat(sampler, task, &stat)) {
        observe_unreadable(sampler, task);
        return;
    }
    task->is_zombie = proc_stat_is_dead(&stat);
    if (task->is_zombie) {
        if (task->is_attached)
            hold_cancel(sampler, task, true);
        observe_as(sampler, task, STATE_UNKNOWN, NULL, 0);
        return;
    }
    // Until it stops it runs none of the program's code, so the stack to come holds for this tick.
    if (task->is_attached && (stat.state != 'D' || task->process->is_blind)) {
        task_restate(sampler, task, stat.state == 't' ? task->state : state_of(&stat));
        return;
    }

    // This one read decides between running and blocked. If a second look could overturn it,
    // threads that switch often would seem to run more than they do.
    if (!task->process->is_blind && !task_read_syscall(sampler, task, &task->blocked)) {
        if (errno != EPERM && errno != EACCES) {
            observe_unreadable(sampler, task);
            return;
        }
        if (!stat.is_exiting)
            go_blind(sampler, task->process);
        look_blindly(sampler, task, &stat);
    } else if (task->process->is_blind) {
        look_blindly(sampler, task, &stat);
    } else if (!task->blocked.is_running) {
        look_at_blocked(sampler, task, &stat);
    } else if (!needs_no_stack(sampler, task, &stat, STATE_RUNNING)) {
        sample_by_stopping(sampler, task, &stat, STATE_RUNNING);
    }
}

// schedstat proves the stack but not the state: it does not move when a thread is woken, only when
// the thread gets a CPU. Returns false if the thread needs a fresh look after all.
static bool look_at_unmoved(struct sampler *sampler, struct task *task)
{
    bool is_recent = sampler->now_ns - task->ran_ns < 3 * sampler->config.ledger.interval_ns;
    if (task->anchor == ANCHOR_RELEASED ||
        !(is_recent || task->waits_for_cpu || task->process->tasks.len <= FEW_THREADS))
        return true;
    struct proc_stat stat;
    if (!task_read_stat(sampler, task, &stat) || proc_stat_is_dead(&stat) ||
        (!task->has_stack && task_wants(sampler, task, state_of(&stat))))
        return false;
    task_restate(sampler, task, state_of(&stat));
    return true;
}

static void note_activity(struct sampler *sampler, struct task *task, struct proc_schedstat now)
{
    enum { NOTICEABLE_SHARE = 200 };
    if (task->has_schedstat) {
        uint64_t waited_ns = now.wait_ns - task->schedstat.wait_ns;
        task->waits_for_cpu =
            waited_ns > (uint64_t)(sampler->now_ns - task->ran_ns) / NOTICEABLE_SHARE;
        task->ran_ns = sampler->now_ns;
    } else {
        task->first_schedstat = now;
    }
    task->has_schedstat = true;
    task->schedstat = now;
}

void look_at(struct sampler *sampler, struct task *task)
{
    if (sampler->attached.len && !sampler->config.stop_all)
        hold_serve_stopped(sampler);
    if (task->is_attached && !tracer_is_attached(task->tid, task->process->pid))
        hold_cancel(sampler, task, true);
    if (task->capture)
        capture_unwind_all(sampler);
    task->looked_ns = sampler->now_ns;

    struct proc_schedstat before = task->schedstat, now;
    if (sampler->proc_shows_waits) {
        if (!task_read_schedstat(sampler, task, &now)) {
            observe_unreadable(sampler, task);
            return;
        }
        bool has_moved = !task->has_schedstat || memcmp(&now, &before, sizeof(now)) != 0;
        if (!has_moved && task->anchor != ANCHOR_NONE && look_at_unmoved(sampler, task)) {
            quiet_review(sampler, task, before);
            return;
        }
        if (has_moved)
            note_activity(sampler, task, now);
    }
    look_afresh(sampler, task);
    if (task->schedstat.run_ns > task->booked_run_ns && task->booked_run_ns)
        ledger_add_cpu(sampler->ledger, task->account,
                       (int64_t)(task->schedstat.run_ns - task->booked_run_ns));
    task->booked_run_ns = task->schedstat.run_ns;
    quiet_review(sampler, task, before);
}
