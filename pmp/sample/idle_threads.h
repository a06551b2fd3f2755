// Chooses which threads of a process get a look on each tick, so that a tick's cost follows
// activity instead of the number of threads. It reads nothing itself, not even the time.
//
// A blocked thread is *idle* if it has not run since the recording began, or for some seconds, or
// if it wakes at regular times and the next is not near. The others are *active*, and always get a
// look. A process's CPU clock is the sum of its threads' run times, to the nanosecond. Less the run
// times of the active threads, it can only stand still if no idle thread has run; then those get
// none.
//
// The clock lags, so once an idle thread has woken unexpectedly, the shortcut is not taken for up
// to ten seconds.
#pragma once

#include "collapse/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

// One thread's history. Only this file changes it.
struct idle_record {
    void *owner;
    bool is_idle;
    bool is_busy;       // it had also run shortly before it last ran
    bool waits_for_cpu; // long enough after waking for that to matter
    size_t index;       // in the list of all, from 1; 0 once it is forgotten
    int64_t looked_ns;
    int64_t last_ran_ns;        // when it was last seen to have run; 0 if not since the start
    int64_t slept_ns;           // the last time that it slept for several ticks
    int64_t expected_ns;        // when an idle one is to turn active, or 0
    uint64_t run_ns, queued_ns; // its totals at the last look
};

// What a look has found.
struct look_result {
    bool is_gone;
    bool has_run;               // since the look before
    bool is_proven_blocked;     // its sample stands until it gets a CPU
    bool is_resting;            // that, and it has not been woken, and no request for it is open
    uint64_t run_ns, queued_ns; // its totals
};

struct idle_readers {
    // `may_be_queued` says that the thread could be woken, and then wait noticeably for a CPU.
    struct look_result (*look)(void *owner, bool may_be_queued);
    // For a resting thread, and cheaper than a look: whether it has had no CPU since the last one.
    bool (*is_unmoved)(void *owner);
    bool (*read_run_ns)(void *owner, uint64_t *run_ns);
    // The thread is not expected to wake, so what was kept ready for it can go.
    void (*put_away)(void *owner);
    // Not positive if the clock cannot be read.
    int64_t (*read_cpu_clock_ns)(void *process);
    void *process;
};

enum { MOST_IDLE_SUMS = 32 };

struct idle_threads {
    struct idle_readers readers;
    int64_t interval_ns;
    VEC(struct idle_record *) all, active;
    bool active_is_stale;
    uint64_t sums[MOST_IDLE_SUMS]; // what the idle and the dead threads' run time may be
    size_t sum_count;
    int64_t distrusted_until_ns, next_expected_ns;
};

void idle_threads_init(struct idle_threads *threads, struct idle_readers readers,
                       int64_t interval_ns);
void idle_threads_deinit(struct idle_threads *threads);

// `born_ns` is 0 for a thread that was there at the start. `record` must stay where it is until it
// is forgotten, which may be done twice.
void idle_threads_add(struct idle_threads *threads, struct idle_record *record, void *owner,
                      int64_t born_ns);
void idle_threads_forget(struct idle_threads *threads, struct idle_record *record);

// Looks at each active thread, and at the idle ones too unless it is proven that none has run.
// One that has had its look at that time gets no other.
void idle_threads_tick(struct idle_threads *threads, int64_t now_ns);
// Looks at one thread in any case.
void idle_threads_look_at(struct idle_threads *threads, struct idle_record *record, int64_t now_ns);
