// Finds the processes that hold an flock, POSIX or OFD lock which a thread waits for.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// The holders are those whose lock conflicts with the one wanted. Call it inside guard_run.
void file_locks_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                             const struct snapshot_thread *thread, struct wait *wait);
