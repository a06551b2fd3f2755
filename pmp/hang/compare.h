// Compares two snapshots of one process, to see which threads have not moved.
#pragma once

#include "collapse/base/error.h"
#include "pmp/hang/snapshot.h"

// Sets `later->earlier`, and each shown thread's movement. It fails unless they have a target in
// common.
MUST_USE struct error *snapshot_compare(struct snapshot *later, const struct snapshot *earlier);
