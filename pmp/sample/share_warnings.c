#include "pmp/sample/share_warnings.h"

#include "pmp/sample/short_turns.h"

// By the time that a stop lands, such a thread has moved on to its next call or wait.
static void warn_of_short_turns(struct sampled_thread *thread)
{
    enum { FEWEST_STOPS = 50 };
    struct sampling *sampling = thread->group->sampling;
    if (sampling->has_warned_of_landings || thread->stops < FEWEST_STOPS ||
        sampling->stops == STOPS_ALL || thread->request.user_mode.signal ||
        !turns_are_short(thread->shares.first.schedstat, thread->shares.last.schedstat))
        return;
    sampling->has_warned_of_landings = true;
    notes_add(
        sampling->notes,
        "%s (tid %d) runs in turns that are too short for a stop to catch fairly, so system "
        "calls get too much of its time on a CPU, or that time cannot be told; snapshots, the "
        "default with sudo, have no such bias",
        thread->stat.name, thread->files.tid);
}

// Until the interrupt that stops a thread reaches its CPU, the end of any call stops it too.
static void warn_of_frequent_calls(struct sampled_thread *thread)
{
    struct sampling *sampling = thread->group->sampling;
    struct running_shares shares;
    if (sampling->has_warned_of_landings || !share_check_favours_calls(&thread->shares, &shares))
        return;
    sampling->has_warned_of_landings = true;
    notes_add(sampling->notes,
              "%s (tid %d) was stopped in a system call %.0f%% of the time, but the kernel counts "
              "%.0f%%: stops favour frequent calls, so these probably look hotter than they are; "
              "snapshots, the default with sudo, have no such bias",
              thread->stat.name, thread->files.tid, 100 * shares.sampled, 100 * shares.counted);
}

void share_warnings_tell(struct sampled_thread *thread)
{
    warn_of_short_turns(thread);
    warn_of_frequent_calls(thread);
    struct sampling *sampling = thread->group->sampling;
    struct running_shares shares;
    // --stop-all wakes every thread on every tick, and says so; and a lockout is no matter of CPUs.
    if (sampling->has_warned_of_shares || sampling->stops == STOPS_ALL || !thread->wanted_states ||
        thread->group->locked_out_ns ||
        !share_check_fails(&thread->shares, sampling->interval_ns, &shares))
        return;
    sampling->has_warned_of_shares = true;
    notes_add(sampling->notes,
              "%s (tid %d) was seen %s on %.0f%% of the ticks, but the kernel counts %.0f%%: "
              "pmp shares a CPU with this thread or with one that it talks to, so waking pmp "
              "changes what it is doing; give pmp a CPU of its own with taskset",
              thread->stat.name, thread->files.tid, shares.are_of_queue ? "queued" : "running",
              100 * shares.sampled, 100 * shares.counted);
}
