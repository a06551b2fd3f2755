// Finds what each waiting thread waits for, and tells the observer.
#pragma once

#include "pmp/sample/thread.h"

// Call it when a look has said anew what the thread does. `stack` is NULL unless it has been read.
void waits_note_look(struct sampled_thread *thread, const struct proc_syscall *call,
                     const struct stack *stack);
// Tells the observer, unless it knows.
void waits_tell(struct sampled_thread *thread);
// A holder is given only if it is the same before and after the looks of a tick, so that its own
// sample is of the time in which it held.
void waits_begin_tick(struct thread_group *group);
void waits_end_tick(struct thread_group *group);
// Returns whether the process has been frozen or thawed; each of its threads must then be told.
bool waits_follow_freezer(struct thread_group *group);
