// Asks the runtimes of a process whether a futex stands for one of their locks.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// If so, it describes the lock. Then find its owner, which may be all zeros, and set that.
struct language_lock language_lock_ask(struct snapshot *snapshot, const struct languages *languages,
                                       const struct target *target, struct lock_question question,
                                       struct wait *wait);
void language_lock_set_owner(struct language_lock lock, const struct snapshot_thread *thread,
                             struct holder owner, struct wait *wait);

// Both, for a live thread. If so, it describes the lock and its holder, and returns true. Call it
// inside guard_run.
bool language_lock_read(struct snapshot *snapshot, struct proc_cache *cache,
                        const struct snapshot_thread *thread, struct wait *wait);
