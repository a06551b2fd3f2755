// Threads whose turns on a CPU are about as short as pmp's look. Which part of a turn a look finds
// then depends on what waking pmp has done to the thread. These functions have no effects.
#pragma once

#include "pmp/proc/procfs.h"

// Whether its turns between the two readings were that short on average.
bool turns_are_short(struct proc_schedstat then, struct proc_schedstat now);

// For how much of its CPU time to put off a snapshot, so that it falls fairly within some later
// turn, and still within half an interval. The readings lie `span_ns` apart. 0 for most threads.
int64_t snapshot_delay_ns(struct proc_schedstat then, struct proc_schedstat now, int64_t span_ns,
                          int64_t interval_ns, uint64_t random);
