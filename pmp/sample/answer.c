#include "pmp/sample/answer.h"

#include "collapse/base/clock.h"
#include "pmp/sample/look.h"
#include "pmp/sample/stop_risks.h"

// 0 unless the stop has started a timeout again. A thread that has not left its call since the last
// time has not changed a register, or the stack around it.
static uint64_t restarted_place(const struct sampled_thread *thread, const struct cpu_state *cpu)
{
    if (!cpu_state_was_waiting(cpu) || stop_is_harmless(thread->files.tid, &cpu->call))
        return 0;
    uint8_t around[1024];
    const uint64_t *values = cpu->registers.value;
    size_t size = target_read(&thread->stack.live.target, values[REGISTER_SP] - sizeof(around) / 2,
                              around, sizeof(around));
    return (hash_bytes(values, sizeof(cpu->registers.value)) ^ hash_bytes(around, size)) | 1;
}

static void correct_sample(struct sampled_thread *thread, const struct stop_decision *decision)
{
    enum thread_state state = decision->next.state;
    long call = state == STATE_SLEEPING
                    ? blocked_real_call(&thread->stack.live.target, &decision->wait)
                    : -1;
    thread_observe(thread, (struct observation){state, NULL, call, NULL, CLAIM_ON_ANSWER});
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
        .is_together = answer->is_together,
        .is_group_stop = answer->is_group_stop,
        .restarted_place = restarted_place(thread, &stopped->cpu),
    };
    seen.has_schedstat = sampling->has_schedstat_files &&
                         stop_wants_schedstat(&thread->known, &seen) &&
                         thread_files_read_schedstat(&thread->files, &seen.schedstat);
    stop_risks_tell(thread, stopped);
    struct stop_decision decision = thread_after_stop(&thread->known, &seen);
    thread->known = decision.next;
    thread->last_stop = (struct last_stop){stopped->cpu.registers, seen.schedstat.times_scheduled};
    sampling->pace.last_was_late = stop_is_late(&seen);

    if (decision.is_corrected)
        correct_sample(thread, &decision);
    // After an exec that the look did not see, the ticks that wait bear the old program's name.
    if (!decision.has_stack ||
        stack_walker_refresh_maps(sampling->walker, &thread->stack, request->asked_ns))
        stack_walker_miss_held(sampling->walker, &thread->stack);
    else if (answer->is_together)
        stack_walker_walk_held(sampling->walker, &thread->stack, &stopped->cpu);
    else
        stack_walker_take_held(sampling->walker, &thread->stack, &stopped->cpu);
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
    struct decision decision = thread_after_no_answer(&thread->known, is_refused);
    thread->known = decision.next;
    if (decision.action == ACTION_READ_BLOCKED)
        look_without_stop(thread);
}

const struct running_client answer_client = {answered, released, failed};

// Returns whether it will be stopped for the rest of its stack.
static bool stop_in_user_mode(struct sampled_thread *thread, const struct kernel_snapshot *snapshot)
{
    struct sampling *sampling = thread->group->sampling;
    struct decision decision = thread_after_short_snapshot(&thread->known, sampling->stops,
                                                           snapshot->registers.in_syscall);
    // Under another tracer, the part that the snapshot holds is better than nothing.
    if (decision.action != ACTION_TAKE_RUNNING || thread->group->is_refused ||
        thread_may_lose_setuid(thread))
        return false;
    int signal = stop_risks_idle_signal(thread);
    if (!signal || stop_risks_bar_attaching(thread))
        return false;
    thread->known = decision.next;
    look_with_stop(thread, signal);
    return true;
}

// From before the snapshot until now. Otherwise either library may have been there; and after an
// exec, the ticks that wait bear the old program's name.
static bool maps_have_held(struct sampled_thread *thread)
{
    const struct address_space *space = &thread->group->program.space;
    int64_t read_ns = space->read_ns;
    stack_walker_refresh_maps(thread->group->sampling->walker, &thread->stack, clock_now_ns());
    return space->read_ns == read_ns && space->program_seen_ns == thread->snapshot.program_seen_ns;
}

void answer_snapshot(struct snapshot_request *request, const struct kernel_snapshot *snapshot)
{
    struct sampled_thread *thread = request->owner;
    struct sampling *sampling = thread->group->sampling;
    if (!snapshot || snapshot->content != SNAPSHOT_WHOLE || !maps_have_held(thread)) {
        thread_settle_answer(thread, MISSED_STACK);
        return;
    }
    OBSERVER_CALL(sampling->observer, note_event, SAMPLING_SNAPSHOT);
    const struct registers *registers = &snapshot->registers;
    struct stack_memory memory;
    stack_memory_init(&memory, (struct stack_copy){registers->value[REGISTER_SP],
                                                   {snapshot->stack, snapshot->stack_size}});
    struct stack walked = *stack_walker_walk(sampling->walker, &thread->stack, registers, &memory);
    walked.kernel_addrs = snapshot->kernel_addrs;
    walked.kernel_depth = snapshot->kernel_depth;
    if (memory.went_beyond &&
        (walked.end == STACK_UNREADABLE || walked.end == STACK_NEEDS_REGISTERS)) {
        bool is_in_reach = stack_walker_fill_holes(sampling->walker, &thread->stack,
                                                   memory.copy.addr, memory.beyond_addr);
        if (snapshots_ask_for_more(sampling->snapshots, request, is_in_reach) ||
            stop_in_user_mode(thread, snapshot))
            return;
        walked.end = STACK_BEYOND_SNAPSHOT;
    }
    size_t depth = walked.frames.len ? vec_last(&walked.frames)->sp - memory.copy.addr : 0;
    if (depth > request->deepest && depth <= SNAPSHOT_STACK_SIZE)
        request->deepest = depth;
    stack_walker_settle(sampling->walker, &thread->stack, registers, &walked, true);
}
