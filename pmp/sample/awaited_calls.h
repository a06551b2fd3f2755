// System calls in which a snapshot has found a thread, but without its language's frames.
//
// Those are on the heap, and a stop inside the call could cut it short. So the tick waits until the
// thread is still at the same place: in that call, at its end, or in a later one that the same
// frame makes from the same instruction. The snapshot shows which frame that is, by the stack's
// marks.
//
// Python's marks say nothing of that frame's callers. So a later call gives only the one frame,
// until several have shown it the same callers and none has shown it others.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/sample/observer.h"
#include "pmp/trace/perf_timer.h"

// How the thread has come to be still.
enum call_sighting {
    SEEN_IN_CALL,
    SEEN_AFTER_SOME_CALL,
    SEEN_AFTER_WATCHED_CALL, // the one that it was in when the breakpoint was set
};

// All zeros is none.
struct awaited_calls {
    VEC(struct awaited_call *) calls; // the oldest first
    uint64_t count;                   // of all so far
    uint64_t first_watched;           // the count when the breakpoint was set
    enum call_sighting sighting;      // of the stack that is being walked
    struct int_map callers_by_frame;  // their hash, and how often they have been seen
    struct int_map misses_by_place;   // breakpoints in a row that have missed the watched call
};

void awaited_calls_deinit(struct awaited_calls *awaited);

// Returns the claim for its ticks. If that leaves too many, `given_up` is the oldest one's, or else
// 0.
uint64_t awaited_calls_add(struct awaited_calls *awaited, const struct kernel_snapshot *snapshot,
                           uint64_t *given_up);
// Call it when a breakpoint is set for the newest. Returns how many calls that is to let pass.
unsigned awaited_calls_watch(struct awaited_calls *awaited);
// Gives the stack of a still thread to the ticks of each call that it answers.
void awaited_calls_answer(struct awaited_calls *awaited, const struct registers *registers,
                          const struct stack *stack, const struct observer *observer,
                          struct account *account);
