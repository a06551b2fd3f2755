// Looks again at threads that seem to be deadlocked.
//
// The first look at each thread and lock was made at another instant. The second reads every owner
// again, and notes which threads stayed off the CPU from before the first of those reads until
// after the last: for them it is one instant. Where /proc cannot show that, they are held.
#pragma once

#include "pmp/hang/snapshot.h"
#include "pmp/record/recorder.h"

// Sets `second_look` in each such thread, after a pause. It returns at once if there is none.
// Call it outside guard_run.
void second_look_take(struct snapshot *snapshot, const struct recorder *recorder,
                      struct notes *notes);
