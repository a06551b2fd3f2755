#include "pmp/sample/answer.h"

#include "collapse/base/clock.h"
#include "pmp/sample/after_stop.h"
#include "pmp/sample/disturbance.h"
#include "pmp/sample/lockout.h"
#include "pmp/sample/look.h"
#include "pmp/sample/parts.h"
#include "pmp/sample/user_stop.h"

// For a stop that has started a timeout again. A thread that has not left its call since the last
// time has not changed a register, or the stack around it.
static void note_restart(const struct sampled_thread *thread, struct stop_evidence *seen)
{
    enum { NEAR_SIZE = 512 };
    const struct registers *registers = &seen->cpu->registers;
    uint64_t sp = registers->value[REGISTER_SP];
    bool has_no_counts = thread_hides_calls(thread) && !thread->known.switches;
    struct stack_print print = stack_print_read(&thread->stack.live.target, sp,
                                                has_no_counts ? thread->stack.top : sp + NEAR_SIZE);
    // Without counts, only this keeps a sleeper from being stopped on every tick. So what another
    // thread may write must not make its wait look new.
    bool may_be_written = has_no_counts && thread->stat.thread_count != 1;
    uint64_t place = hash_bytes(registers->value, sizeof(registers->value)) ^ print.below;
    seen->restart.place = (may_be_written ? place : place ^ print.in_use) | 1;
    struct syscall_timeout timeout = syscall_timeout(&seen->cpu->call);
    if (may_be_written && timeout.form == TIMEOUT_MILLISECONDS)
        seen->restart.timeout_ns = (int64_t)timeout.value * NS_PER_MS;
    // Frames on the heap can change while the stack does not.
    if (languages_need_stillness(&thread->group->program.languages))
        print.in_use = 0;
    seen->stack_print = print;
}

static void correct_sample(struct sampled_thread *thread, const struct stop_decision *decision)
{
    enum thread_state state = decision->next.state;
    long call = state == STATE_SLEEPING
                    ? blocked_real_call(&thread->stack.live.target, &decision->wait)
                    : -1;
    // One that has left its wait since the look has a CPU.
    thread->part = state != STATE_RUNNING ? PART_UNKNOWN : thread->part ?: PART_CPU;
    thread_observe(thread, (struct observation){state, NULL, call, NULL, CLAIM_ON_ANSWER,
                                                .part = thread->part});
}

// The ticks that wait then bear the old program's name. A thread that executes a program takes the
// leader's id, and so can answer in the leader's place.
static bool has_other_program(struct sampled_thread *thread)
{
    stack_walker_refresh_maps(thread->group->sampling->walker, &thread->stack,
                              thread->request.asked_ns);
    return thread->group->program.space.program_seen_ns != thread->asked_program_ns;
}

static int64_t answered(struct running_request *request, const struct running_answer *answer)
{
    struct sampled_thread *thread = request->owner;
    struct sampling *sampling = thread->group->sampling;
    const struct stopped_thread *stopped = &answer->stopped;
    bool is_counted = stopped->fate == FATE_STARTED_OVER && stopped->transfer.counts_as_io;
    struct stop_evidence seen = {
        .cpu = &stopped->cpu,
        .fate = stopped->fate,
        .transfer_size = stopped->transfer.size,
        .io_count = is_counted ? thread_files_read_io_count(&thread->files) : 0,
        .asked_ns = request->asked_ns,
        .now_ns = clock_now_ns(),
        .uncounted_ns = request->asked_ns - thread->last_ask.kernel_tick_ns,
        .is_together = answer->is_together,
        .is_group_stop = answer->is_group_stop,
        .is_at_breakpoint =
            stopped->cpu.registers.value[REGISTER_PC] == request->user_mode.break_addr,
    };
    if (cpu_state_was_waiting(seen.cpu) && !stop_is_harmless(thread->files.tid, &seen.cpu->call))
        note_restart(thread, &seen);
    seen.has_schedstat = sampling->has_schedstat_files &&
                         stop_wants_schedstat(&thread->known, &seen) &&
                         thread_files_read_schedstat(&thread->files, &seen.schedstat);
    parts_note_stop(thread, seen.has_schedstat ? &seen.schedstat : NULL,
                    cpu_state_was_waiting(&stopped->cpu));
    if (thread->part == PART_CPU && !thread->known.awaits_user_mode)
        share_check_note_landing(&thread->shares, stopped->cpu.registers.in_syscall,
                                 thread->stat.cpu_time);
    lockout_note_answer(thread, &stopped->cpu.registers);
    disturbance_tell(thread, stopped);
    if (stopped->cpu.outcome == CALL_CONTINUES)
        filter_risk_note_wait(&thread->filter_risk, &stopped->cpu.call, sampling->now_ns);
    struct stop_decision decision = thread_after_stop(&thread->known, &seen);
    thread->known = decision.next;
    thread->last_stop.registers = stopped->cpu.registers;
    thread->last_stop.times_scheduled =
        decision.keeps_schedstat ? seen.schedstat.times_scheduled : 0;
    sampling->pace.last_was_late = stop_is_late(&seen);

    if (decision.is_corrected)
        correct_sample(thread, &decision);
    // At a breakpoint it has just left the call whose stack is wanted.
    struct cpu_state cpu = stopped->cpu;
    cpu.registers.in_syscall |= seen.is_at_breakpoint;
    if (seen.is_at_breakpoint)
        thread->stack.awaited.sighting =
            answer->has_left_watched_call ? SEEN_AFTER_WATCHED_CALL : SEEN_AFTER_SOME_CALL;
    bool is_busy = sampling->is_listing_tasks;
    if (answer->has_missed_signal && (is_busy || !has_other_program(thread)))
        user_stop_note_missed_signal(thread);
    if (!decision.has_stack || is_busy || has_other_program(thread))
        stack_walker_miss_held(sampling->walker, &thread->stack);
    else if (answer->is_together)
        stack_walker_walk_held(sampling->walker, &thread->stack, &cpu);
    else
        stack_walker_take_held(sampling->walker, &thread->stack, &cpu);
    thread->stack.awaited.sighting = SEEN_IN_CALL;
    return decision.held_since_ns;
}

static void released(struct running_request *request, int64_t held_since_ns, int64_t released_ns)
{
    struct sampled_thread *thread = request->owner;
    struct sampling *sampling = thread->group->sampling;
    int64_t hold_ns = released_ns - held_since_ns;
    thread->stops++;
    share_check_note_hold(&thread->shares, hold_ns);
    OBSERVER_CALL(sampling->observer, note_hold, hold_ns);
    sampling->pace.last_released_ns = released_ns;
    int64_t rest_until_ns = rest_after_hold(&thread->holds, held_since_ns, released_ns);
    if (rest_until_ns > sampling->pace.rest_until_ns)
        sampling->pace.rest_until_ns = rest_until_ns;
}

static void failed(struct running_request *request, enum no_answer why)
{
    struct sampled_thread *thread = request->owner;
    // A thread that is exiting refuses too.
    bool is_refused = why == NO_ANSWER_REFUSED && thread_explain_refusal(thread);
    thread_settle_answer(thread, is_refused || why == NO_ANSWER_GIVEN_UP ? NULL : MISSED_STACK);
    look_after_no_answer(thread, is_refused);
}

const struct running_client answer_client = {answered, released, failed};
