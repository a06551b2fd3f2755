// Follows the waits on a futex: which lock it is, and which thread owns that on each tick.
#pragma once

#include "pmp/sample/thread.h"

// As waits_note_look, whose `stack` it is.
void lock_waits_begin(struct sampled_thread *thread, const struct stack *stack);
// Finds the module that the lock lies in. Call it just before the facts are used.
void lock_waits_locate(struct sampled_thread *thread);

void lock_waits_begin_tick(struct thread_group *group);
// For each wait that is followed, before and after the looks of a tick.
void lock_waits_read_before(struct sampled_thread *thread);
void lock_waits_read_after(struct sampled_thread *thread);
