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

// The kernel writes a container's own ids into a core, and a live dump has those of the host.
static bool is_same_process(const struct snapshot_process *now, const struct snapshot_process *then)
{
    bool has_same_id =
        now->pid == then->pid ||
        ((now->inner_pid ?: now->pid) == (then->inner_pid ?: then->pid) && now->initial_sp &&
         then->initial_sp && !(now->start_ticks && then->start_ticks));
    // An exec changes the last two, and then nothing of the earlier stacks is left either.
    return has_same_id && now->is_target && then->is_target &&
           !are_known_to_differ(now->start_ticks, then->start_ticks) &&
           !are_known_to_differ(now->initial_sp, then->initial_sp) &&
           !are_known_to_differ(now->mark, then->mark);
}

static bool are_of_two_boots(struct pair both)
{
    string_id now = both.later->origin.boot_id, then = both.earlier->origin.boot_id;
    return now && then &&
           strcmp(snapshot_text(both.later, now), snapshot_text(both.earlier, then)) != 0;
}

// It was running, or would have been but for a stop or the GIL.
static bool is_in_own_code(const struct snapshot_thread *thread)
{
    return thread->blocked.call.number == -1 ||
           (thread->wait.futex.words && thread->wait.futex.words->is_only_one);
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

// The walk ended before it came to the program's own code.
static bool lacks_own_code(const struct profile *profile, stack_id head)
{
    return stack_is_truncated(profile, head) && !stack_is_programs(profile, head);
}

static enum movement compare_stacks(struct pair both, const struct snapshot_thread *now,
                                    const struct snapshot_thread *then)
{
    const struct profile *later = both.later->profile, *earlier = both.earlier->profile;
    bool is_running = is_in_own_code(now);
    stack_id a = now->stack, b = then->stack;
    // As after --frames native for only one of them.
    if (stack_has_language(later, a) != stack_has_language(earlier, b))
        return MOVEMENT_UNKNOWN;
    // A thread that runs is in the same place as long as it is in the same call of its own code.
    if (is_running) {
        a = stack_head(later, a);
        b = stack_head(earlier, b);
        if (lacks_own_code(later, a) || lacks_own_code(earlier, b))
            return MOVEMENT_UNKNOWN;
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
    return MOVEMENT_UNKNOWN;
}

static enum movement movement_of(struct pair both, const struct snapshot_thread *now,
                                 const struct snapshot_thread *then)
{
    if (!then)
        return MOVEMENT_NEW;
    const struct proc_syscall *call = &now->blocked, *earlier_call = &then->blocked;
    bool is_same_call = call->pc == earlier_call->pc && call->sp == earlier_call->sp;
    // A thread that keeps its CPU gets no new turn either.
    if (now->turns && now->turns == then->turns && !call->is_running && !earlier_call->is_running &&
        is_same_call)
        return MOVEMENT_NONE;
    if (now->state == STATE_UNKNOWN || then->state == STATE_UNKNOWN)
        return MOVEMENT_UNKNOWN;
    if (is_in_own_code(now) != is_in_own_code(then) || (!is_in_own_code(now) && !is_same_call))
        return MOVEMENT_MOVED;
    if (wait_is_for_lock(&now->wait) && wait_is_for_lock(&then->wait) &&
        call->call.arguments[0] != earlier_call->call.arguments[0] && !now->wait.futex.words &&
        !then->wait.futex.words)
        return MOVEMENT_MOVED;
    return compare_stacks(both, now, then);
}

static pid_t id_of(const struct snapshot_thread *thread, bool is_inner)
{
    return is_inner && thread->inner_tid ? thread->inner_tid : thread->tid;
}

static void compare_threads(struct snapshot *later, const struct snapshot *earlier, pid_t pid,
                            pid_t earlier_pid)
{
    bool by_inner_id = pid != earlier_pid;
    CLEANUP(int_map_deinit) struct int_map unmatched = {0};
    vec_each(then, &earlier->threads)
        if (then->pid == earlier_pid)
            int_map_set(&unmatched, id_of(then, by_inner_id), then->tid);
    vec_each(now, &later->threads) {
        pid_t id = id_of(now, by_inner_id);
        if (now->pid != pid)
            continue;
        if (now->is_shown)
            now->movement =
                movement_of((struct pair){later, earlier}, now,
                            snapshot_thread(earlier, (pid_t)int_map_get(&unmatched, id)));
        int_map_remove(&unmatched, id);
    }
    vec_each(then, &earlier->threads)
        if (then->is_shown && then->pid == earlier_pid &&
            int_map_get(&unmatched, id_of(then, by_inner_id)))
            vec_push(&later->earlier.ended, then->tid);
}

struct error *snapshot_compare(struct snapshot *later, const struct snapshot *earlier)
{
    vec_each(now, &later->processes) {
        vec_each(then, &earlier->processes) {
            if (!is_same_process(now, then) || are_of_two_boots((struct pair){later, earlier}))
                continue;
            later->earlier.exists = true;
            compare_threads(later, earlier, now->pid, then->pid);
            break;
        }
    }
    later->earlier.unix_ns = earlier->origin.unix_ns;
    const struct snapshot_process *now = later->processes.data, *then = earlier->processes.data;
    if (later->earlier.exists || !now || !then)
        return NULL;
    return error_new("they are not of one process, but of %s (pid %d) and %s%s (pid %d)",
                     then->name, then->pid, now->pid == then->pid ? "another " : "", now->name,
                     now->pid);
}
