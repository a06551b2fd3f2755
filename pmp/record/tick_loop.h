// The sampler thread's loop: wait until a tick is due, take it or count it as missed, and cut the
// ledger at the end of each period.
#pragma once

#include "pmp/record/ledger.h"
#include "pmp/record/ticker.h"
#include "pmp/sample/sampler.h"

#include <stdatomic.h>

struct schedule {
    int64_t duration_ns; // -1 for no deadline
    int64_t period_ns;   // 0, or how often to cut a chunk
    uint64_t max_ticks;  // 0 for no limit
    bool first_tick_at_once;
};

// It lasts across a pause, when the thread that runs it does not.
struct tick_loop {
    struct schedule schedule;
    struct sampler *sampler;
    struct ledger *ledger;
    int64_t start_ns; // set it before the first run
    int event_fd;     // counts up when a period or a run has ended, or an object has retired

    struct ticker ticker;
    uint64_t ticks;        // taken
    int64_t period_end_ns; // from the start

    // Any thread may use these.
    atomic_bool must_stop, is_over, targets_are_gone;
    _Atomic int64_t ended_ns; // of the last run, from the start
};

void tick_loop_init(struct tick_loop *loop, struct schedule schedule, int64_t interval_ns,
                    struct sampler *sampler, struct ledger *ledger);
void tick_loop_deinit(struct tick_loop *loop);

// Returns when the recording is over, or `must_stop` is set and the sampler woken.
void tick_loop_run(struct tick_loop *loop);
int64_t tick_loop_elapsed_ns(const struct tick_loop *loop);
