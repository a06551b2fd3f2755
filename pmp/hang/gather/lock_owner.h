// Finds the thread that a lock names as its owner, by an id of the lock's own pid namespace.
#pragma once

#include "pmp/hang/gather/proc_cache.h"
#include "pmp/runtime/glibc_lock.h"

// Sets the wait's holder, or says that the owner is gone. Call it inside guard_run; it may add
// processes to the snapshot.
void lock_owner_find(struct snapshot *snapshot, struct proc_cache *cache,
                     const struct snapshot_thread *waiter, const struct glibc_lock *lock,
                     struct wait *wait);
// Completes a wait for that lock, once its owner has been looked for.
void lock_owner_conclude(const struct glibc_lock *lock, struct wait *wait);
// The live thread that a process of the snapshot knows by that id. All zeros for none.
struct holder lock_owner_in_process(const struct snapshot *snapshot, struct proc_cache *cache,
                                    pid_t pid, pid_t inner_tid);
