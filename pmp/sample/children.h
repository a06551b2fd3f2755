// Finds the new descendants of the processes that are sampled, for --children.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/proc/newcomers.h"

#include <stdatomic.h>

struct children {
    // Set if pmp has started a command, and so adopts its orphans: those children of pmp's that are
    // not the command's.
    const pid_list *inherited;

    struct newcomers newcomers;
    pid_list ids, undecided;
    atomic_uint helper_epoch; // odd while pmp may be starting helpers of its own
};

void children_init(struct children *children, const pid_list *inherited);
void children_deinit(struct children *children);

// Calls `add` for each one. `known` has the pids of the sampled processes as its keys, and `add`
// must add to it.
void children_find(struct children *children, const struct int_map *known,
                   void (*add)(void *context, pid_t pid), void *context);

// Any thread calls this before it starts child processes of pmp's own, and again once each has
// ended or has taken its name, so that they are not taken for the command's orphans.
void children_toggle_helpers(struct children *children);
