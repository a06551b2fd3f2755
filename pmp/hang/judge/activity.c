#include "pmp/hang/judge/activity.h"

#include "collapse/analysis/plumbing.h"
#include "collapse/base/clock.h"
#include "pmp/hang/program_frames.h"

enum {
    FEWEST_SPIN_SAMPLES = 5,
    WIDEST_SPIN = 256, // bytes of code
    // A thread that uses more than this part of a CPU between waits is doing something.
    WAKING_SHARE = 50,
};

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

static bool has_other_waits(const struct profile *profile, const struct thread *thread,
                            stack_id shown)
{
    vec_each(run, &thread->runs)
        if (run->state != STATE_RUNNING && run->stack != shown &&
            !stack_is_truncated(profile, run->stack))
            return true;
    return false;
}

static bool spins(const struct profile *profile, const struct thread *samples)
{
    weight_t total = 0, running = 0;
    vec_each(run, &samples->runs) {
        total += run->weight;
        running += run->state == STATE_RUNNING ? run->weight : 0;
    }
    return total >= FEWEST_SPIN_SAMPLES && running >= total * 0.9 &&
           stays_in_one_place(profile, samples);
}

static enum activity activity_in_watch(const struct snapshot *snapshot,
                                       const struct snapshot_thread *thread)
{
    static const struct thread no_samples;
    const struct profile *profile = snapshot->profile;
    const struct watch *watch = &thread->watch;
    const struct thread *samples =
        watch->has_samples ? &profile->threads.data[watch->samples] : &no_samples;
    if (spins(profile, samples))
        return ACTIVITY_SPINNING;
    if (thread->state == STATE_RUNNING)
        return ACTIVITY_WORKING;
    if (!snapshot->watched_ns)
        return ACTIVITY_BLOCKED;
    if (watch->cpu_ns > snapshot->watched_ns / WAKING_SHARE ||
        has_other_waits(profile, samples, thread->stack))
        return ACTIVITY_WORKING;
    // Where nothing counts its turns, a timeout that is shorter than the watch must have fired.
    const struct wait *wait = &thread->wait;
    if (snapshot_process(snapshot, thread->pid)->hides_calls && wait->is_timed &&
        !wait->is_deadline && wait->timeout_s >= 0 &&
        2 * wait->timeout_s * NS_PER_S < (double)snapshot->watched_ns)
        return ACTIVITY_WAKING;
    return watch->times_scheduled > watch->stops * SWITCHES_FOR_A_STOP ? ACTIVITY_WAKING
                                                                       : ACTIVITY_BLOCKED;
}

enum activity activity_of(const struct snapshot *snapshot, const struct judged_thread *thread)
{
    // Whatever it did earlier in the watch, it will do no more.
    if (thread->is_stuck)
        return ACTIVITY_BLOCKED;
    enum activity activity = activity_in_watch(snapshot, thread->seen);
    return activity == ACTIVITY_BLOCKED && thread->wait.is_over ? ACTIVITY_WORKING : activity;
}
