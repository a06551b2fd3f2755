#include "pmp/hang/gather/shown_stack.h"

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

void shown_stack_choose(const struct profile *profile, struct snapshot_thread *thread,
                        uint64_t leaf_offset, bool was_running)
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
    }
}
