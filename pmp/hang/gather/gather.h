// Takes a snapshot of live processes. This folder is the only part of pmp/hang that reads /proc,
// a target or a clock; from_core.h takes a snapshot of a core.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/hang/gather/tasks.h"
#include "pmp/record/recorder.h"

// Of what a finished recorder has watched, which must have kept times, pids and tids; and of the
// processes that their waits lead to. This stops no thread but as held_waiters.h says, and gives up
// on any read that a target blocks. It takes over `census`.
struct snapshot *gather_snapshot(struct recorder *recorder, struct census *census,
                                 const pid_list *pids, const struct selection *selection,
                                 struct notes *notes);
// Adds what only a comparison with another snapshot needs.
void gather_for_comparing(struct snapshot *snapshot);
