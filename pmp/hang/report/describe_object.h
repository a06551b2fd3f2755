// Words for what a wait is on.
#pragma once

#include "pmp/hang/judge/judgement.h"
#include "pmp/runtime/runtime.h"

// Appends what follows "waits": "for mutex log_lock", "to read from pipe:[41]", "in fsync on /log".
void describe_object(struct text *out, const struct snapshot *snapshot,
                     const struct judged_thread *thread);

// "mutex", "condition variable" and so on; NULL for a kind of wait that has no such name.
const char *wait_noun(const struct snapshot *snapshot, const struct wait *wait);

// NULL unless the wait is for a lock that its runtime has words for.
const struct named_lock *wait_named_lock(const struct snapshot *snapshot, const struct wait *wait);
