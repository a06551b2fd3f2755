// Chooses which of a thread's samples a dump shows. It reads nothing but the snapshot.
#pragma once

#include "pmp/hang/snapshot.h"

// Sets `stack` from the samples of the thread's watch. A thread is shown as it was in that sample,
// so if it was running there, it loses any wait that was read later. `leaf_offset` is that of
// `blocked.pc` in its module, or 0; `was_running` is what the sampler last saw.
// One that runs is shown where it mostly did, unless it `is_holder`: then only the present counts.
void shown_stack_choose(const struct profile *profile, struct snapshot_thread *thread,
                        uint64_t leaf_offset, bool was_running, bool is_holder);
