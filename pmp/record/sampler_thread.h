// Starts and ends the thread that runs the tick loop, and notices if it is stuck: a read of /proc,
// of memory or of a mapped file can block for as long as the target does.
#pragma once

#include "pmp/record/tick_loop.h"

// Set `loop`, and leave the rest zero.
struct sampler_thread {
    struct tick_loop *loop;
    bool exists;
    pthread_t handle;
    atomic_int tid;
    int64_t attentive_ns;
    uint64_t observations;
    unsigned calls_in_neglect;
};

MUST_USE struct error *sampler_thread_start(struct sampler_thread *thread);
// Returns once it has finished its tick, however long that takes, and let go of every thread; or
// false if it is stuck, which takes under a second to tell if it is blocked.
bool sampler_thread_stop(struct sampler_thread *thread);

// Whether it has been stuck for seconds with a thread attached, which only pmp's exit can free.
// Call it regularly.
bool sampler_thread_neglects_a_thread(struct sampler_thread *thread);
