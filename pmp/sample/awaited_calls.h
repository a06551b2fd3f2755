// System calls in which a snapshot has found a thread, but without its language's frames.
//
// Those are on the heap, and a stop inside the call could cut it short. So the tick waits until the
// thread is still at the same place: in that call, at its end, or in the next that the same frame
// makes from the same instruction. The snapshot shows which frame that is, by the stack's marks.
// Where those say nothing of its callers, a call with other arguments gives only that one frame.
#pragma once

#include "pmp/sample/observer.h"
#include "pmp/trace/perf_timer.h"

// The oldest first. All zeros is none.
struct awaited_calls {
    VEC(struct awaited_call *) calls;
    uint64_t count; // of all so far
};

void awaited_calls_deinit(struct awaited_calls *awaited);

// Returns the claim for its ticks. If that leaves too many, `given_up` is the oldest one's, or else
// 0.
uint64_t awaited_calls_add(struct awaited_calls *awaited, const struct kernel_snapshot *snapshot,
                           uint64_t *given_up);
// Gives the stack of a still thread to the ticks of each call that it answers.
void awaited_calls_answer(struct awaited_calls *awaited, const struct registers *registers,
                          const struct stack *stack, const struct observer *observer,
                          struct account *account);
