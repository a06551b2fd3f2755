// Finds the processes that have the other end of a pipe or a FIFO open.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// For a wait on one, or a poll of a few pipes and nothing else. Call it inside guard_run.
void pipes_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                        const struct snapshot_thread *thread, struct wait *wait);
