// Finds the children whose exit would end a thread's wait.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// For wait4, waitid, vfork or a wait for SIGCHLD. Call it inside guard_run.
void children_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                           const struct snapshot_thread *thread, struct wait *wait);

// Whether the process has a child that is not among the holders.
bool children_include_other(struct proc_cache *cache, pid_t parent, const holder_list *holders);
