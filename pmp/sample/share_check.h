// Holds a thread's running samples against the kernel's own account of its time, so that pmp
// can warn where waking it has changed what the thread does, or where stops land unfairly.
// docs/limits.md has the known causes. Nothing is corrected, and these functions have no effects.
#pragma once

#include "pmp/proc/procfs.h"

// The thread as one look found it.
struct share_point {
    uint64_t tick; // among those taken
    int64_t at_ns;
    struct proc_schedstat schedstat;
    int64_t program; // anything that changes at an exec
};

// All zeros is a thread that has had no look.
struct share_check {
    struct share_point first, previous, last;
    uint64_t ticks_running, ticks_queued;
    bool was_running, was_queued; // on the last
    int64_t held_ns;
    uint64_t landings, landings_in_calls;
    struct proc_cpu_time at_first_landing, at_last_landing;
};

void share_check_note_look(struct share_check *check, struct share_point now, bool is_running);
// Says that the last look found it queued. That may be known only a little later.
void share_check_note_queued(struct share_check *check);
void share_check_note_hold(struct share_check *check, int64_t hold_ns);
// For a stop of the thread while it was on a CPU.
void share_check_note_landing(struct share_check *check, bool is_in_call, struct proc_cpu_time now);

struct running_shares {
    double sampled, counted;
    bool are_of_queue; // the shares of running agree, and these are of that part
};

// Whether the two differ by more than chance explains. False if they cannot be compared.
bool share_check_fails(const struct share_check *check, int64_t interval_ns,
                       struct running_shares *shares);
// Whether stops have landed in system calls more often than its time in the kernel explains.
bool share_check_favours_calls(const struct share_check *check, struct running_shares *shares);
