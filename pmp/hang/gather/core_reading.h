// What the steps that make a snapshot of a core share.
#pragma once

#include "pmp/core/core_target.h"
#include "pmp/hang/snapshot.h"
#include "pmp/sample/program.h"

// The snapshot's threads are the core's, row for row.
struct core_reading {
    struct snapshot *snapshot;
    const struct core_target *core;
    struct program program;
    struct int_map tid_by_inner;
    bool may_borrow_memory; // as a child of vfork does, whose parent's threads own the locks
};
