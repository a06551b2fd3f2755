#include "pmp/sample/snapshot_answer.h"

#include "collapse/base/clock.h"
#include "pmp/sample/parts.h"
#include "pmp/sample/user_stop.h"

// From before the snapshot until now. Otherwise either library may have been there; and after an
// exec, the ticks that wait bear the old program's name.
static bool maps_have_held(struct sampled_thread *thread)
{
    const struct address_space *space = &thread->group->program.space;
    int64_t read_ns = space->read_ns;
    stack_walker_refresh_maps(thread->group->sampling->walker, &thread->stack, clock_now_ns());
    return space->read_ns == read_ns && space->program_seen_ns == thread->snapshot.program_seen_ns;
}

// Returns whether a stop may yet give its ticks a better stack.
static bool await_stop(struct sampled_thread *thread, const struct kernel_snapshot *snapshot,
                       const struct stack *walked)
{
    struct user_mode_stop how;
    bool is_short = walked->end == STACK_NEEDS_STILLNESS || walked->end == STACK_BEYOND_SNAPSHOT;
    bool is_due = !snapshot->registers.in_syscall && user_stop_is_due(&thread->user_stop, is_short);
    if (!(is_short || is_due) || !user_stop_is_possible(thread, walked->expected_signal, &how))
        return false;
    stack_walker_await_stillness(thread->group->sampling->walker, &thread->stack, snapshot, walked,
                                 is_due);
    user_stop_ask(thread, &snapshot->registers, how);
    return true;
}

// Halfway through an exec the registers are still the old program's. No stop could find more.
static bool has_lost_stack(struct sampled_thread *thread, const struct kernel_snapshot *snapshot)
{
    uint64_t word, sp = snapshot->registers.value[REGISTER_SP];
    return !snapshot->stack_size &&
           !target_read_all(&thread->stack.live.target, sp, &word, sizeof(word));
}

static void walk_whole(struct sampled_thread *thread, const struct kernel_snapshot *snapshot)
{
    struct sampling *sampling = thread->group->sampling;
    struct snapshot_request *request = &thread->snapshot;
    const struct registers *registers = &snapshot->registers;
    uint64_t sp = registers->value[REGISTER_SP];
    user_stop_note_snapshot(thread, registers);
    struct stack_memory memory;
    stack_memory_init(&memory, (struct stack_copy){sp, {snapshot->stack, snapshot->stack_size}});
    struct stack walked = *stack_walker_walk(sampling->walker, &thread->stack, registers, &memory);
    walked.kernel_addrs = snapshot->kernel_addrs;
    walked.kernel_depth = snapshot->kernel_depth;
    thread->user_stop.was_needed = walked.end == STACK_NEEDS_STILLNESS;
    if (memory.went_beyond && has_lost_stack(thread, snapshot))
        walked.end = STACK_MISSED;
    if (memory.went_beyond &&
        (walked.end == STACK_UNREADABLE || walked.end == STACK_NEEDS_REGISTERS)) {
        bool is_in_reach =
            stack_walker_fill_holes(sampling->walker, &thread->stack, sp, memory.beyond_addr);
        if (snapshots_ask_for_more(sampling->snapshots, request, is_in_reach))
            return;
        walked.end = STACK_BEYOND_SNAPSHOT;
    }
    size_t depth = walked.frames.len ? vec_last(&walked.frames)->sp - sp : 0;
    if (depth > request->deepest && depth <= SNAPSHOT_STACK_SIZE)
        request->deepest = depth;
    if (await_stop(thread, snapshot, &walked))
        return;
    OBSERVER_CALL(sampling->observer, note_event, SAMPLING_SNAPSHOT);
    stack_walker_settle(sampling->walker, &thread->stack, registers, &walked, true);
}

// Its stack is read where it lies, as a blocked thread's is.
static void walk_off_cpu(struct sampled_thread *thread, const struct registers *registers)
{
    struct sampling *sampling = thread->group->sampling;
    struct thread_stack *stack = &thread->stack;
    struct stack_memory memory;
    struct stack_copy copy =
        stack_walker_copy(sampling->walker, stack, registers->value[REGISTER_SP]);
    stack_memory_init_blocked(&memory, copy, &stack->live.target);
    const struct stack *walked =
        snapshots_confirm(&thread->snapshot)
            ? stack_walker_walk(sampling->walker, stack, registers, &memory)
            : NULL;
    if (walked && snapshots_confirm(&thread->snapshot)) {
        OBSERVER_CALL(sampling->observer, note_event, SAMPLING_SNAPSHOT);
        stack_walker_settle(sampling->walker, stack, registers, walked, true);
    } else if (!snapshots_ask_for_more(sampling->snapshots, &thread->snapshot, true)) {
        thread_settle_answer(thread, MISSED_STACK);
    }
}

void snapshot_answer(struct snapshot_request *request, const struct kernel_snapshot *snapshot)
{
    struct sampled_thread *thread = request->owner;
    if (snapshot && snapshot->content != SNAPSHOT_OFF_CPU)
        parts_note_snapshot(thread);
    if (!snapshot || snapshot->content == SNAPSHOT_OF_NOTHING || !maps_have_held(thread))
        thread_settle_answer(thread, MISSED_STACK);
    else if (snapshot->content == SNAPSHOT_OFF_CPU)
        walk_off_cpu(thread, &snapshot->registers);
    else
        walk_whole(thread, snapshot);
}
