#include "pmp/sample/lockout.h"

#include "collapse/base/clock.h"
#include "pmp/sample/part_rule.h"
#include "pmp/unwind/rule.h"

// A shorter one seldom has a tick in it but the one that began it.
static const int64_t shortest_ns = 2 * NS_PER_MS;

bool lockout_is_likely(const struct thread_group *group)
{
    const int64_t remembered_ns = 60 * NS_PER_S;
    return group->locked_out_ns && group->sampling->now_ns - group->locked_out_ns < remembered_ns;
}

void lockout_note_runner(struct runners *runners, pid_t tid)
{
    *runners = (struct runners){runners->count + 1, tid};
}

bool lockout_bars_stop(struct sampled_thread *thread)
{
    const struct thread_group *group = thread->group;
    struct runners before = group->runners_before;
    if (!group->runners.count &&
        (!before.count || (before.count == 1 && before.last_tid == thread->files.tid)))
        return false;
    int64_t start_ns = clock_now_ns();
    if (stack_walker_refresh_maps(group->sampling->walker, &thread->stack, start_ns))
        thread_read_new_names(thread);
    return group->program.slow_check.from_ns >= start_ns && group->program.slow_check.sleeps;
}

void lockout_note_ask(struct sampled_thread *thread, int64_t asked_ns,
                      struct proc_schedstat schedstat)
{
    thread->last_ask =
        (struct last_ask){asked_ns, thread->group->sampling->kernel_tick_ns, schedstat, 0};
}

bool lockout_may_come_of(struct thread_group *group, const struct registers *registers)
{
    // From the file, since the memory may be locked.
    uint64_t pc = registers->value[REGISTER_PC];
    const struct mapping *mapping =
        registers->in_syscall ? address_space_find(&group->program.space, pc) : NULL;
    if (!mapping || !mapping->has_bias)
        return false;
    struct code_reader code = rule_code_of(mapping->object);
    return syscall_before_locks_memory(&code, pc - mapping->bias);
}

bool lockout_note_answer(struct sampled_thread *thread, const struct registers *registers)
{
    struct slow_check check = thread->group->program.slow_check;
    if (check.from_ns < thread->last_ask.at_ns || !lockout_may_come_of(thread->group, registers))
        return false;
    thread->last_ask.locked_out_ns = check.from_ns;
    return true;
}

// A check can also be slow because pmp had no CPU.
int64_t lockout_end_ns(const struct thread_group *group)
{
    const struct sampling *sampling = group->sampling;
    struct slow_check check = group->program.slow_check;
    if (check.from_ns < sampling->now_ns || !check.sleeps ||
        check.until_ns - check.from_ns < shortest_ns)
        return 0;
    int64_t end_ns = check.until_ns - own_turn_queued_ns(&sampling->own_turn);
    return end_ns - check.from_ns < shortest_ns ? 0 : end_ns;
}

bool lockout_was_spent_in_call(struct sampled_thread *thread, enum running_part *part)
{
    // Run time is brought up to date late, by up to one of the kernel's own ticks.
    const int64_t lag_ns = 10 * NS_PER_MS;
    struct slow_check check = thread->group->program.slow_check;
    bool has_yet_to_stop = thread->request.is_open && !thread->known.awaits_user_mode &&
                           thread->last_ask.at_ns <= check.from_ns;
    struct proc_schedstat then = thread->last_ask.schedstat, now;
    // With more sleeps, one call has followed another, or pmp has been stopped as well.
    if (check.sleeps != 1 || thread->known.state != STATE_RUNNING ||
        !(has_yet_to_stop || thread->last_ask.locked_out_ns == check.from_ns) ||
        !thread_files_read_schedstat(&thread->files, &now))
        return false;
    int64_t length_ns = check.until_ns - check.from_ns;
    int64_t ran_ns = (int64_t)(now.run_ns - then.run_ns),
            queued_ns = (int64_t)(now.wait_ns - then.wait_ns);
    *part = part_at_first_reading(then, now, false, hash_u64(clock_now_ns())) ?: PART_CPU;
    // Otherwise it has waited, for the lock as pmp has or for pmp; or its call was a short one.
    return ran_ns + queued_ns + lag_ns >= length_ns / 2 &&
           (ran_ns > lag_ns || length_ns - queued_ns >= shortest_ns);
}
