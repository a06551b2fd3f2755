// Tells from a thread's samples whether it gets anywhere.
#include "collapse/analysis/plumbing.h"
#include "pmp/hang/examine.h"

enum {
    FEWEST_SPIN_SAMPLES = 5,
    WIDEST_SPIN = 256, // bytes of code
    // A thread that uses more than this part of a CPU between waits is doing something.
    WAKING_SHARE = 50,
    // pmp's own stop of a blocked thread schedules it once to stop and once to go back.
    WAKES_PER_STOP = 2,
};

const char *activity_name(enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {"blocked", "waking", "spinning", "working"};
    return names[activity];
}

// Whether every sample lies in one short stretch of one call of one function, or in libc below it.
static bool stays_in_one_place(const struct profile *profile, const struct thread *thread)
{
    stack_id first = 0;
    uint64_t lowest = UINT64_MAX, highest = 0;
    vec_each(run, &thread->runs) {
        stack_id place = stack_real_frame(profile, stack_outside_plumbing(profile, run->stack));
        const struct frame *frame = profile_leaf(profile, place);
        first = first ?: place;
        if (profile_parent(profile, place) != profile_parent(profile, first) ||
            frame->name != profile_leaf(profile, first)->name || !frame->has_address)
            return false;
        lowest = frame->address < lowest ? frame->address : lowest;
        highest = frame->address > highest ? frame->address : highest;
    }
    return highest - lowest <= WIDEST_SPIN;
}

// The last sample of a thread that wakes now and then may by chance catch it awake, or with its
// stack unread. If it is back in the call where it spent the watch, that is the stack to show.
static const struct run *run_to_show(const struct hang *hang, const struct hang_thread *thread,
                                     const struct thread *runs, weight_t total)
{
    const struct run *last = vec_last(&runs->runs), *usual = NULL;
    bool is_fleeting = last->weight <= 2 && (last->state == STATE_RUNNING ||
                                             stack_is_truncated(hang->profile, last->stack));
    if (!is_fleeting || !thread->leaf_offset)
        return last;
    weight_t weight = 0;
    vec_each(run, &runs->runs)
        if (run->state != STATE_RUNNING && (!usual || run->weight > usual->weight))
            usual = run;
    vec_each(run, &runs->runs)
        weight += usual && run->stack == usual->stack ? run->weight : 0;
    return usual && weight >= total * 0.8 &&
                   thread->leaf_offset - profile_leaf(hang->profile, usual->stack)->address <= 2
               ? usual
               : last;
}

static bool has_other_waits(const struct profile *profile, const struct thread *thread,
                            stack_id shown)
{
    vec_each(run, &thread->runs)
        if (run->state != STATE_RUNNING && run->stack != shown &&
            !stack_is_truncated(profile, run->stack))
            return true;
    return false;
}

void activity_judge(const struct hang *hang, struct hang_thread *thread, const struct thread *runs,
                    const struct thread_view *view)
{
    static const struct thread no_runs;
    runs = runs ?: &no_runs;
    weight_t total = 0, running = 0;
    if (runs->runs.len) {
        vec_each(run, &runs->runs) {
            total += run->weight;
            running += run->state == STATE_RUNNING ? run->weight : 0;
        }
        const struct run *shown = run_to_show(hang, thread, runs, total);
        // Under another tracer, a thread that now runs has only the stacks of earlier waits.
        if (view->state != STATE_RUNNING || vec_last(&runs->runs)->state == STATE_RUNNING)
            thread->stack = shown->stack;
        if (shown->state == STATE_RUNNING) {
            thread->state = STATE_RUNNING;
            thread->blocked = (struct proc_syscall){.is_running = true, .call.number = -1};
            wait_deinit(&thread->wait);
        }
    }
    bool has_moved = thread->state == STATE_RUNNING ||
                     view->cpu_ns > hang->watched_ns / WAKING_SHARE ||
                     (total && has_other_waits(hang->profile, runs, thread->stack));
    if (total >= FEWEST_SPIN_SAMPLES && running >= total * 0.9 &&
        stays_in_one_place(hang->profile, runs))
        thread->activity = ACTIVITY_SPINNING;
    else if (hang->watched_ns ? has_moved : thread->state == STATE_RUNNING)
        thread->activity = ACTIVITY_WORKING;
    else if (hang->watched_ns && view->times_scheduled > view->stops * WAKES_PER_STOP)
        thread->activity = ACTIVITY_WAKING;
    else
        thread->activity = ACTIVITY_BLOCKED;
}
