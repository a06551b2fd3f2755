// Takes real-time priority away from a thread that has kept it for too long, even inside a system
// call.
//
// The kernel waits for some things by spinning. To open a file in /proc of a thread that has just
// exited, it spins until whoever is removing that folder has finished. If the caller has pushed
// that very thread off its CPU, neither gets on, nor does anything else on that CPU, until the
// kernel throttles real-time threads: after a second, or never. Timers of CPU time and
// RLIMIT_RTTIME act only when the call returns. So the guard is a thread of the next higher
// priority, woken by the clock.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

enum { GUARDED_PRIORITY = 1, GUARDED_LONGEST_MS = 10 };

// All zeros is one that has not started. It must not move once it has.
struct priority_guard {
    bool has_started;
    pid_t tid; // that it guards
    int timer_fd;
    pthread_t thread;
    atomic_bool has_acted, must_end;
};

// For the calling thread, unless it has started already. False if it cannot.
bool priority_guard_start(struct priority_guard *guard);
void priority_guard_end(struct priority_guard *guard);
// It acts GUARDED_LONGEST_MS after it was last armed.
void priority_guard_arm(struct priority_guard *guard);
void priority_guard_disarm(struct priority_guard *guard);
// Whether it has taken the priority away since the last call.
bool priority_guard_has_acted(struct priority_guard *guard);
