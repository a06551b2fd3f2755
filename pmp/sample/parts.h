// Finds out whether a running thread is on a CPU or queued for one. /proc shows both as R.
//
// A snapshot's timer says so at once. A thread on pmp's own CPU is not on it now, but counts as if
// it were if pmp has pushed it off. For any other, the part is pending until its schedstat tells.
#pragma once

#include "pmp/sample/thread.h"

// Call it on each look, after the readings and before the action. It sets `thread->part`.
void parts_note_look(struct sampled_thread *thread, const struct decision *decision,
                     const struct evidence *seen);
// Call it when a timer has fired, before the stack is settled.
void parts_note_snapshot(struct sampled_thread *thread);
// Call it while the thread is held, before its stack is settled. `schedstat` is NULL if that has
// not been read. `was_waiting` says that the stop has found it in a wait.
void parts_note_stop(struct sampled_thread *thread, const struct proc_schedstat *schedstat,
                     bool was_waiting);
