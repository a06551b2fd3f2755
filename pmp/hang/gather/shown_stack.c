#include "pmp/hang/gather/shown_stack.h"

#include "collapse/analysis/usual_stack.h"
#include "pmp/arch/machine.h"
#include "pmp/hang/program_frames.h"

// The last sample of a thread that wakes now and then may by chance catch it awake, or with its
// stack unread. If it is back in the call where it spent the watch, that is the stack to show.
static const struct run *run_to_show(const struct profile *profile, const struct thread *samples,
                                     uint64_t leaf_offset)
{
    const struct run *last = vec_last(&samples->runs), *usual = NULL;
    bool is_fleeting = last->weight <= 2 &&
                       (last->state == STATE_RUNNING || stack_is_truncated(profile, last->stack));
    if (!is_fleeting || !leaf_offset)
        return last;
    vec_each(run, &samples->runs)
        if (run->state != STATE_RUNNING && (!usual || run->weight > usual->weight))
            usual = run;
    if (!usual ||
        leaf_offset - profile_leaf(profile, usual->stack)->address > SYSCALL_INSTRUCTION_SIZE)
        return last;
    weight_t total = 0, there = 0;
    vec_each(run, &samples->runs) {
        total += run->weight;
        there += run->stack == usual->stack ? run->weight : 0;
    }
    return there >= total * 0.8 ? usual : last;
}

static void choose_usual(const struct profile *profile, const struct thread *samples,
                         struct snapshot_thread *thread)
{
    CLEANUP(stack_tally_deinit) struct stack_tally running = {0};
    weight_t all = 0;
    vec_each(run, &samples->runs) {
        if (stack_is_truncated(profile, run->stack) && !stack_is_truncated(profile, thread->stack))
            continue;
        all += run->weight;
        if (run->state == STATE_RUNNING)
            stack_tally_add(&running, run->stack, run->weight);
    }
    if (running.total < 2)
        return;
    thread->stack = stack_tally_usual(&running, profile).whole;
    thread->watch.share =
        (double)(stack_tally_within(&running, profile, stack_head(profile, thread->stack)) / all);
}

void shown_stack_choose(const struct profile *profile, struct snapshot_thread *thread,
                        uint64_t leaf_offset, bool was_running, bool is_holder)
{
    if (!thread->watch.has_samples)
        return;
    const struct thread *samples = &profile->threads.data[thread->watch.samples];
    const struct run *shown = run_to_show(profile, samples, leaf_offset);
    // Under another tracer, a thread that now runs has only the stacks of earlier waits.
    if (!was_running || vec_last(&samples->runs)->state == STATE_RUNNING)
        thread->stack = shown->stack;
    if (shown->state == STATE_RUNNING) {
        thread->state = STATE_RUNNING;
        thread->blocked = NOT_BLOCKED;
        wait_deinit(&thread->wait);
        if (!is_holder)
            choose_usual(profile, samples, thread);
    }
}
