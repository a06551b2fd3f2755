#include "pmp/sample/after_stop.h"

#include "collapse/base/clock.h"

bool stop_is_late(const struct stop_evidence *seen)
{
    return seen->now_ns - seen->asked_ns > 200 * NS_PER_US;
}

// Whether its last sample is to stand until it has run. That saves a stop for a thread that
// competes for a CPU, and for a blocked one whose registers are to be used again. And if a
// breakpoint has cost a thread its CPU, the wait must not be charged to a place that pmp chose.
static bool keeps_sample(const struct knowledge *known, const struct stop_evidence *seen)
{
    return !seen->is_together &&
           (stop_is_late(seen) || known->state != STATE_RUNNING || seen->is_at_breakpoint);
}

bool stop_wants_schedstat(const struct knowledge *known, const struct stop_evidence *seen)
{
    return keeps_sample(known, seen) || !cpu_state_was_waiting(seen->cpu);
}

static struct proc_syscall call_of(const struct cpu_state *cpu)
{
    return (struct proc_syscall){.call = cpu->call,
                                 .sp = cpu->registers.value[REGISTER_SP],
                                 .pc = cpu->registers.value[REGISTER_PC]};
}

// Under --stop-all the sample is of the instant of the stop, and the thread may have woken or gone
// to sleep since the look.
static void correct_state(struct stop_decision *decision, const struct stop_evidence *seen)
{
    struct knowledge *next = &decision->next;
    struct proc_syscall now = call_of(seen->cpu);
    if (!next->call.is_running && now.pc == next->call.pc && now.sp == next->call.sp)
        return;
    // After the last stop, it has been sent back to make its call again and has got no further.
    bool is_rewound =
        now.sp == next->last_wait.sp && now.pc + SYSCALL_INSTRUCTION_SIZE == next->last_wait.pc;
    next->state = seen->is_group_stop                              ? STATE_STOPPED
                  : is_rewound || cpu_state_was_waiting(seen->cpu) ? STATE_SLEEPING
                                                                   : STATE_RUNNING;
    decision->is_corrected = true;
    decision->wait = is_rewound ? next->last_wait : now;
}

// A thread that was slow to stop was waiting for a CPU, or in the kernel, and would have anyway.
static int64_t held_since_ns(const struct knowledge *known, const struct stop_evidence *seen)
{
    // It has run on until the timer stopped it.
    if (known->awaits_user_mode)
        return seen->now_ns;
    if (!seen->has_schedstat || seen->is_together || !stop_is_late(seen))
        return seen->asked_ns;
    struct proc_schedstat then = known->schedstat_when_asked;
    int64_t queued_ns = (int64_t)(seen->schedstat.wait_ns - then.wait_ns);
    int64_t ran_ns = (int64_t)(seen->schedstat.run_ns - then.run_ns);
    int64_t stopped_ns = seen->asked_ns + queued_ns + (ran_ns > seen->uncounted_ns ? ran_ns : 0);
    return known->state == STATE_RUNNING && stopped_ns < seen->now_ns ? stopped_ns : seen->now_ns;
}

struct stop_decision thread_after_stop(const struct knowledge *known,
                                       const struct stop_evidence *seen)
{
    const struct cpu_state *cpu = seen->cpu;
    bool has_execed = syscall_is_exec(cpu->call.number) && cpu->outcome == CALL_SUCCEEDED;
    struct stop_decision decision = {.next = *known,
                                     .has_stack = !cpu->is_32_bit && !has_execed,
                                     .keeps_schedstat =
                                         seen->has_schedstat && keeps_sample(known, seen),
                                     .held_since_ns = held_since_ns(known, seen)};
    struct knowledge *next = &decision.next;
    restarted_wait_note_stop(&next->restarted, seen->restart, seen->now_ns);
    next->awaits_user_mode = false;
    next->is_disturbed |= seen->fate == FATE_CUT_SHORT || seen->fate == FATE_INTERRUPTED;
    next->io_count = seen->io_count;
    if (seen->fate == FATE_STARTED_OVER && !seen->io_count)
        restarted_transfer_note_stop(&next->restarted_transfer, cpu->result, seen->transfer_size,
                                     seen->now_ns);
    bool is_queued =
        decision.keeps_schedstat && known->state == STATE_RUNNING && decision.has_stack;
    next->phase = is_queued ? PHASE_QUEUED : PHASE_UNPROVEN;
    if (decision.keeps_schedstat)
        next->schedstat = seen->schedstat;
    if (seen->is_together)
        correct_state(&decision, seen);
    next->stack_print = seen->stack_print;
    next->stopped_wait = call_of(cpu);
    next->stopped_wait.is_running = !cpu_state_was_waiting(cpu);
    const uint64_t *registers = cpu->registers.value;
    bool was_running = next->state == STATE_RUNNING && !cpu_state_was_waiting(cpu);
    uint64_t turns = (seen->has_schedstat ? seen->schedstat : known->schedstat).times_scheduled;
    next->held = was_running && decision.has_stack
                     ? (struct held_place){registers[REGISTER_SP], registers[REGISTER_PC], turns}
                     : (struct held_place){0};
    return decision;
}
