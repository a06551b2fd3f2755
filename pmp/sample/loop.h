// The sampler thread's loop: wait for a tick, take it, and serve threads as they stop.
#pragma once

#include "pmp/sample/sampler.h"
#include "pmp/sample/ticker.h"

// It lasts across a pause, when the thread that runs it does not.
struct loop {
    struct sampler sampler;
    struct ticker ticker;
    int64_t start_ns;
    int64_t period_end_ns, rest_until_ns; // from the start
    int event_fd;
    atomic_bool must_stop, is_over, targets_are_gone;
    _Atomic int64_t over_at_ns;
};

// Returns when the recording is over or `must_stop` is set. Threads that have not stopped yet stay
// attached until the calling thread exits.
void loop_run(struct loop *loop);
