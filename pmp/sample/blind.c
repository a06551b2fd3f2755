// Sampling where /proc does not show what a blocked thread waits in: every thread is stopped.
#include "pmp/sample/sampler.h"
#include "pmp/target/live.h"

#include <errno.h>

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
    if (wait->times && switches && switches <= wait->switches_before + 2) {
        // It has stopped for pmp and gone back to sleep, no more.
        task_restate(sampler, task, STATE_SLEEPING);
        return true;
    }
    if (!switches && restart_spares(task, 1)) {
        task_observe_plain(sampler, task, STATE_SLEEPING, NULL, 0);
        return true;
    }
    wait->times = switches ? 0 : wait->times;
    wait->switches_before = switches;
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
    struct process *process = task->process;
    char byte;
    // The files of a thread that has given up its memory belong to root.
    if (!task_read_stat(sampler, task) || task->stat.is_exiting) {
        task_observe_plain(sampler, task, STATE_RUNNING, &missed_stack, 0);
    } else if (!target_read(&task->live.target, 0, &byte, 1) &&
               (errno == EPERM || errno == EACCES)) {
        hold_explain_refusal(sampler, task);
        task_observe_plain(sampler, task, task_stat_state(task), NULL, 0);
    } else if (task_read_syscall(sampler, task, &task->blocked)) {
        // The process was changing its credentials.
        task_observe_plain(sampler, task, task_stat_state(task), &missed_stack, 0);
    } else if (!task->is_gone) {
        notes_add(sampler->notes,
                  "/proc/PID/task/TID/syscall is forbidden, so sleeping threads are stopped "
                  "too; for another user's process, pmp needs CAP_DAC_READ_SEARCH as well");
        process->is_blind = true;
        blind_look(sampler, task);
    }
}
