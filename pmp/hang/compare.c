#include "pmp/hang/compare.h"

#include "pmp/hang/program_frames.h"

#include <string.h>

struct pair {
    const struct snapshot *later, *earlier;
};

static bool are_known_to_differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

static bool is_same_process(struct pair both, pid_t pid)
{
    const struct snapshot_process *now = snapshot_process(both.later, pid),
                                  *then = snapshot_process(both.earlier, pid);
    string_id boot = both.later->origin.boot_id, earlier_boot = both.earlier->origin.boot_id;
    if (!now || !then || !now->is_target || !then->is_target ||
        (boot && earlier_boot &&
         strcmp(snapshot_text(both.later, boot), snapshot_text(both.earlier, earlier_boot)) != 0))
        return false;
    // An exec changes the second, and then nothing of the earlier stacks is left either.
    return !are_known_to_differ(now->start_ticks, then->start_ticks) &&
           !are_known_to_differ(now->initial_sp, then->initial_sp);
}

// One may have names, and so inlined calls, where the other has none.
static stack_id next_real(const struct profile *profile, stack_id stack)
{
    return stack_real_frame(profile, profile_parent(profile, stack));
}

static bool is_end(const struct profile *profile, stack_id stack)
{
    return !stack || profile_leaf(profile, stack)->kind == FRAME_LABEL;
}

static bool have_same_text(struct pair both, string_id later, string_id earlier)
{
    return strcmp(profile_text(both.later->profile, later),
                  profile_text(both.earlier->profile, earlier)) == 0;
}

static bool are_same_frame(struct pair both, stack_id later, stack_id earlier, bool is_running)
{
    const struct frame *now = profile_leaf(both.later->profile, later),
                       *then = profile_leaf(both.earlier->profile, earlier);
    if (!have_same_text(both, both.later->profile->modules.data[now->module].name,
                        both.earlier->profile->modules.data[then->module].name))
        return false;
    if (now->has_address && then->has_address && !is_running)
        return now->address == then->address;
    return have_same_text(both, now->name, then->name) && (is_running || now->line == then->line);
}

static enum movement compare_stacks(struct pair both, const struct snapshot_thread *now,
                                    const struct snapshot_thread *then)
{
    const struct profile *later = both.later->profile, *earlier = both.earlier->profile;
    bool is_running = now->state == STATE_RUNNING && then->state == STATE_RUNNING;
    stack_id a = now->stack, b = then->stack;
    // A thread that runs is in the same place as long as it is in the same call of its own code.
    if (is_running) {
        a = stack_head(later, a);
        b = stack_head(earlier, b);
    }
    a = stack_real_frame(later, a);
    b = stack_real_frame(earlier, b);
    for (; !is_end(later, a) && !is_end(earlier, b); is_running = false) {
        if (!are_same_frame(both, a, b, is_running))
            return MOVEMENT_MOVED;
        a = next_real(later, a);
        b = next_real(earlier, b);
    }
    if (!stack_is_truncated(later, now->stack) && !stack_is_truncated(earlier, then->stack))
        return a || b ? MOVEMENT_MOVED : MOVEMENT_SAME_PLACE;
    return now->blocked.is_running ? MOVEMENT_UNKNOWN : MOVEMENT_SAME_PLACE;
}

static enum movement movement_of(struct pair both, const struct snapshot_thread *now)
{
    const struct snapshot_thread *then = snapshot_thread(both.earlier, now->tid);
    if (!then || then->pid != now->pid)
        return MOVEMENT_NEW;
    const struct proc_syscall *call = &now->blocked, *earlier_call = &then->blocked;
    if (call->is_running != earlier_call->is_running || call->pc != earlier_call->pc ||
        call->sp != earlier_call->sp)
        return MOVEMENT_MOVED;
    // A thread that keeps its CPU gets no new turn either.
    if (now->turns && now->turns == then->turns && !call->is_running)
        return MOVEMENT_NONE;
    if (wait_is_for_lock(&now->wait) && wait_is_for_lock(&then->wait) &&
        call->call.arguments[0] != earlier_call->call.arguments[0] && !now->wait.futex.words)
        return MOVEMENT_MOVED;
    return compare_stacks(both, now, then);
}

struct error *snapshot_compare(struct snapshot *later, const struct snapshot *earlier)
{
    struct pair both = {later, earlier};
    vec_each(process, &later->processes)
        later->earlier.exists |= is_same_process(both, process->pid);
    if (!later->earlier.exists) {
        const struct snapshot_process *now = later->processes.data, *then = earlier->processes.data;
        return error_new("they are not of one process, but of %s (pid %d) and %s%s (pid %d)",
                         then->name, then->pid, now->pid == then->pid ? "another " : "", now->name,
                         now->pid);
    }
    later->earlier.unix_ns = earlier->origin.unix_ns;
    vec_each(thread, &later->threads)
        if (thread->is_shown && is_same_process(both, thread->pid))
            thread->movement = movement_of(both, thread);
    vec_each(thread, &earlier->threads)
        if (thread->is_shown && is_same_process(both, thread->pid) &&
            !snapshot_thread(later, thread->tid))
            vec_push(&later->earlier.ended, thread->tid);
    return NULL;
}
