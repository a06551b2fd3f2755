// Follows the waits that another process may end: on a descriptor, for a child, or for a lock in
// shared memory.
#pragma once

#include "pmp/sample/thread.h"

// For any call but a futex.
void outside_waits_begin(struct sampled_thread *thread);
// On each tick, while its follower is FOLLOW_OUTSIDE.
void outside_waits_follow(struct sampled_thread *thread);
// On each tick on which a shared lock names an owner that is no thread of the waiter's process.
void outside_waits_follow_owner(struct sampled_thread *thread, pid_t inner_owner);
