// Holds threads that seem to be deadlocked, all at once, where /proc hides their calls. Nothing
// else can then show that each is in its wait at the instant when the owners are read.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/trace/tracer.h"

struct held_waiters {
    bool is_tracing;
    VEC(struct trace_event) stops;
    struct int_map is_in_first_call; // by tid
};

// `suspects` has a flag for each row. One that is slow to stop is let go only when the calling
// thread exits.
struct held_waiters held_waiters_take(const struct snapshot *snapshot, const bool *suspects);
void held_waiters_release(struct held_waiters *held);
