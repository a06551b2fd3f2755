// Tells from two readings of a running thread's schedstat whether it was on a CPU or queued for one
// at the first. It has no effects.
#pragma once

#include "pmp/proc/procfs.h"

// `has_stopped` says that it has answered a stop that was asked for just after the first reading.
// PART_UNKNOWN if it has done nothing yet that would tell.
//
// If it both ran and waited for long, `random` chooses in proportion. That is fair because only a
// thread whose sample is the same throughout gets so far: one in a long call, or one with no stack.
enum running_part part_at_first_reading(struct proc_schedstat first, struct proc_schedstat second,
                                        bool has_stopped, uint64_t random);

// The same for a thread that was found off its CPU between the two readings. `is_asleep` says that
// it was in a wait by the second.
enum running_part part_before_leaving_cpu(struct proc_schedstat first, struct proc_schedstat second,
                                          bool is_asleep, uint64_t random);
