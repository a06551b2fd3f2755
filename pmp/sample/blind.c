// Sampling where /proc does not show what a blocked thread waits in: every thread is stopped.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"
#include "pmp/trace/refusal.h"

static uint64_t voluntary_switches(const struct task *task)
{
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/task/%d/status", task->process->pid, task->tid);
    return strtoull(proc_field(status, "voluntary_ctxt_switches"), NULL, 10);
}

// A timeout that started again at every stop would never fire.
static bool spares_restarted_wait(struct sampler *sampler, struct task *task)
{
    struct restarted_wait *wait = &task->restarted;
    uint64_t switches = voluntary_switches(task);
    if (wait->is_pending && switches && switches <= wait->switches_before + 2) {
        // It has stopped for pmp and gone back to sleep, no more.
        task_restate(sampler, task, STATE_SLEEPING);
        return true;
    }
    // With no count to go by, wait ever longer between stops.
    if (wait->is_pending && !switches && sampler->now_ns - wait->since_ns < wait->spared_ns) {
        task_observe_plain(sampler, task, STATE_SLEEPING, NULL, 0);
        return true;
    }
    int64_t spared_ns = wait->is_pending ? wait->spared_ns * 2 : 20 * NS_PER_MS;
    *wait = (struct restarted_wait){false, switches, sampler->now_ns, switches ? 0 : spared_ns};
    return false;
}

void blind_look(struct sampler *sampler, struct task *task)
{
    enum thread_state state = task_stat_state(task);
    task->blocked = (struct proc_syscall){.is_running = true, .call.number = -1};
    if (!look_needs_no_stack(sampler, task, state) &&
        !(state == STATE_SLEEPING && spares_restarted_wait(sampler, task)))
        look_by_stopping(sampler, task, state);
}

void blind_begin(struct sampler *sampler, struct task *task)
{
    // The files of a thread that has given up its memory belong to root.
    if (task_read_stat(sampler, task) && !task->stat.is_exiting) {
        task->process->is_blind = true;
        CLEANUP(error_destroy_at_exit) struct error *refusal = refusal_check(task->process->pid);
        if (!refusal)
            notes_add(sampler->notes,
                      "/proc/PID/task/TID/syscall is forbidden, so sleeping threads are stopped "
                      "too; for another user's process, pmp needs CAP_DAC_READ_SEARCH as well");
    }
    blind_look(sampler, task);
}
