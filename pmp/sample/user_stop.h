// Stops a thread outside any system call, for what its snapshot could not give: a stack that is
// too deep, or a language's frames that are on the heap.
#pragma once

#include "pmp/sample/thread.h"

// Call it with the registers of each snapshot.
void user_stop_note_snapshot(struct sampled_thread *thread, const struct registers *registers);
// Call it before an open request is given up.
void user_stop_give_up(struct sampled_thread *thread);
// Call it during a stop whose answer has `has_missed_signal`.
void user_stop_note_missed_signal(struct sampled_thread *thread);

// Call it for each snapshot of the thread's own code, and say whether that fell short. Returns
// whether a stop is to take its place.
//
// The stop comes a little later. If only the snapshots that fall short were replaced, short-lived
// stacks of their kind would lose part of their share to the others. So after one has, all are
// replaced for a while.
bool user_stop_is_due(struct user_stop *stop, bool is_short);

// Whether it can be asked to stop now, or has been.
bool user_stop_is_possible(struct sampled_thread *thread, int expected_signal,
                           struct user_mode_stop *how);
// Asks for a stop in its own code; and if the snapshot was in a call, at the end of that too.
// `how` is from the function above.
void user_stop_ask(struct sampled_thread *thread, const struct registers *registers,
                   struct user_mode_stop how);
