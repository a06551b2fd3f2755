// Takes the sampler's census of tasks, and puts it into a snapshot.
#pragma once

#include "pmp/hang/naming.h"
#include "pmp/sample/sampler.h"

struct census;

struct census *census_create(void);
// A sampler that is stuck may still write to it: then do not call this.
void census_destroy(struct census *census);

// For the sampler's configuration.
struct task_census census_hooks(struct census *census, bool wants_first);

// Call it once the snapshot has its profile and its threads' stacks.
void census_add(struct census *census, struct snapshot *snapshot, struct profile_namer namer,
                const thread_view_list *views);
