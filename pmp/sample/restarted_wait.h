// Keeps stops from starting one timeout again and again. These functions have no effects.
//
// A thread can be woken inside a call, find nothing to do and sleep again, as a reader of a socket
// does when another thread writes to it. It is then seen running, and each stop starts its timeout
// afresh. So a thread that is always caught in the same wait is left alone for twice as long each
// time, which soon outlasts any timeout.
#pragma once

#include "pmp/proc/procfs.h"

// All zeros is a thread that has not been caught in a wait.
struct restarted_wait {
    unsigned times; // in a row, at one place
    uint64_t place;
    int64_t at_ns, spared_ns;
};

struct restart {
    uint64_t place;     // tells this wait from any other; 0 if the stop has restarted none
    int64_t timeout_ns; // unless 0, the thread is never left alone for much more than twice that
};

void restarted_wait_note_stop(struct restarted_wait *wait, struct restart restart, int64_t now_ns);
void restarted_wait_note_run(struct restarted_wait *wait, struct proc_schedstat before,
                             struct proc_schedstat after);
// Whether the thread must be left alone now, if it has been caught this many times in a row.
bool restarted_wait_spares(const struct restarted_wait *wait, unsigned times, int64_t now_ns);
