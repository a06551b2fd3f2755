// Sets of threads that nobody outside the set can release: each waits only for others of the set,
// or for a lock whose owner is gone.
//
// A set has a flag for each thread of the snapshot, row for row.
#pragma once

#include "pmp/hang/snapshot.h"

// The largest such set at the first look: the threads that are worth a second. The caller frees it.
bool *mutual_waits_suspect(const struct snapshot *snapshot);

// Takes out each thread that waits, directly or not, for one outside. Returns how many remain.
size_t mutual_waits_narrow(const struct snapshot *snapshot, bool *set);

// Whether each holder of the wait is a thread of the set.
bool mutual_waits_include_holders(const struct snapshot *snapshot, const bool *set,
                                  const struct wait *wait);
