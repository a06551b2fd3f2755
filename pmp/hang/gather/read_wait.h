// Turns the system call that a live thread is blocked in into a wait.
//
// Call these inside guard_run. They may add processes to the snapshot, but no threads.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// Fills an empty wait from `thread->blocked`. Of holders, it finds only a lock's recorded owner.
void wait_read(struct snapshot *snapshot, struct proc_cache *cache,
               const struct snapshot_thread *thread, struct wait *wait);

// Adds the holders that only a search among other processes can find. It also tells an older
// glibc's endless sleep by `thread->stack`, which wait_read may not have yet.
void wait_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                       const struct snapshot_thread *thread, struct wait *wait);
