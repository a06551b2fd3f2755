// The classic loop: stop every thread of a process, walk each through libunwind-ptrace, and resume
// them all.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

// The others are not kept waiting for a thread that takes longer; it is served when it stops.
static const int64_t patience_ns = 20 * NS_PER_MS;

struct stopped {
    struct task *task;
    struct wait_event event;
    struct cpu_state user;
};

typedef VEC(struct stopped) stopped_list;

// Moves those that have stopped or died out of `waiting`.
static void collect(struct sampler *sampler, task_list *waiting, stopped_list *stopped)
{
    size_t kept = 0;
    vec_each(task, waiting) {
        struct stopped stop = {.task = *task};
        bool has_event = tracer_poll_thread((*task)->tid, &stop.event);
        if (has_event && stop.event.kind == WAIT_GONE)
            hold_cancel(sampler, *task, true);
        else if (has_event && hold_take_registers(*task, &stop.event, &stop.user))
            vec_push(stopped, stop);
        else
            waiting->data[kept++] = *task;
    }
    waiting->len = kept;
}

// The sample is of the instant of the stop, and the thread may have woken or slept since the look.
static void correct_state(struct sampler *sampler, const struct stopped *stop)
{
    struct task *task = stop->task;
    struct registers registers = stop->user.registers;
    struct proc_syscall now = {.call = stop->user.call,
                               .sp = registers.value[REGISTER_SP],
                               .pc = registers.value[REGISTER_PC]};
    if (!task->blocked.is_running && now.pc == task->blocked.pc && now.sp == task->blocked.sp)
        return;
    // After the last stop, it has been sent back to make its call again and has got no further.
    bool is_rewound =
        now.sp == task->last_wait.sp && now.pc + SYSCALL_INSTRUCTION_SIZE == task->last_wait.pc;
    bool waits = is_rewound || cpu_state_was_waiting(&stop->user);
    now = is_rewound ? task->last_wait : now;
    peek_real_syscall(task, &now);
    enum thread_state state = stop->event.kind == WAIT_GROUP_STOP ? STATE_STOPPED
                              : waits                             ? STATE_SLEEPING
                                                                  : STATE_RUNNING;
    long syscall = state == STATE_SLEEPING ? now.call.number : -1;
    task_observe(sampler, task, (struct observation){state, NULL, syscall, NULL, CLAIM_NEXT_STOP});
}

void stop_all(struct sampler *sampler, struct process *process)
{
    CLEANUP(vec_deinit) task_list waiting = {0};
    CLEANUP(vec_deinit) stopped_list stopped = {0};
    process_prepare(sampler, process);
    vec_each(task, &process->tasks) {
        if ((*task)->awaits_stop_all && hold_begin(sampler, *task))
            vec_push(&waiting, *task);
        // Under another tracer, a blocked thread can still be read where it is.
        else if ((*task)->awaits_stop_all && !(*task)->blocked.is_running)
            peek_stack(sampler, *task, (*task)->state, false);
        (*task)->awaits_stop_all = false;
    }
    int64_t deadline_ns = clock_now_ns() + patience_ns;
    collect(sampler, &waiting, &stopped);
    while (waiting.len && clock_now_ns() < deadline_ns) {
        hold_sleep(NS_PER_MS);
        collect(sampler, &waiting, &stopped);
    }
    vec_each(stop, &stopped) {
        correct_state(sampler, stop);
        capture_walk_live(sampler, stop->task, &stop->user);
    }
    vec_each(stop, &stopped) {
        stop->task->anchor = ANCHOR_NONE;
        hold_release(sampler, stop->task, &stop->event, stop->task->interrupted_ns);
    }
}
