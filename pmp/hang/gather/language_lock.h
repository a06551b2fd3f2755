// Asks the runtimes of a process whether a futex stands for one of their locks.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// If so, it describes the lock and its holder, and returns true. Call it inside guard_run.
bool language_lock_read(struct snapshot *snapshot, struct proc_cache *cache,
                        const struct snapshot_thread *thread, struct wait *wait);
