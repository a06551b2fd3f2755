// Gives a thread its stack from among its samples, and lets the stack correct its wait. These read
// nothing but the snapshot.
#pragma once

#include "pmp/hang/snapshot.h"

// Sets `stack` from the samples of the thread's watch. If that stack is of a running thread, so
// becomes the thread. `leaf_offset` is that of `blocked.pc` in its module, or 0; `was_running` is
// what the sampler last saw.
void stack_choose(const struct profile *profile, struct snapshot_thread *thread,
                  uint64_t leaf_offset, bool was_running);

// For a wait ON_FUTEX: the frames confirm or overrule what the futex's memory looked like.
void stack_identify_futex(struct snapshot *snapshot, struct snapshot_thread *thread);
