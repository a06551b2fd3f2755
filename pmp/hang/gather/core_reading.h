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
    VEC(pid_t) inner_tids;       // by row
    struct int_map tid_by_inner; // the other way
};
