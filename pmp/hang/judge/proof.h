// The one rule for what proves a deadlock.
//
// A set of threads is stuck for good if each waits, with no timeout, only for others of the set or
// for an owner that is gone, or for a mutex that it was refused; if that was so at one instant; and
// if nothing in sight can end one of the waits in the holder's place. `enum doubt` lists what can.
#pragma once

#include "pmp/hang/judge/judgement.h"

// `set` holds threads that stood still together, as in mutual_waits.h. This takes out all that are
// not proven to be stuck, and sets `doubt` in those that are the reason.
void proof_narrow(struct judgement *judgement, bool *set);

// Whether a signal's handler could end its wait, although no holder lets go.
bool thread_yields_to_handler(const struct judged_thread *thread);

// Whether only another thread of its process, a signal or a timeout can wake it.
bool thread_waits_for_sibling(const struct judged_thread *thread);
