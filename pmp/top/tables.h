// The tables of `pmp top`, each made from the profile of the last seconds.
#pragma once

#include "collapse/profile/profile.h"
#include "pmp/top/sheet.h"

// Waiting time is charged to the first caller outside libc and the language's runtime.
enum activity { ACTIVITY_RUNNING, ACTIVITY_WAITING };

// All zeros is by self. Where the profile has parts, running functions are ranked by one of those.
struct function_order {
    bool by_total;
    bool by_queued; // rather than by time on a CPU
};

enum thread_order { BY_CPU, BY_TID, BY_NAME, BY_STATE, BY_QUEUED, THREAD_ORDER_COUNT };

// One section for each activity, in that order.
struct sheet table_of_functions(const struct profile *profile, struct function_order order);
// A function's callers, then its callees.
struct sheet table_of_calls(const struct profile *profile, enum activity activity,
                            const char *function, struct function_order order);
// Each thread as its last run shows it. The profile must have times and ids, and all its samples.
struct sheet table_of_threads(const struct profile *profile, enum thread_order order,
                              bool all_exited);

// Adds the system call in which a run waits, if any, to a remark like "in futex, poll".
void remark_on_wait(const struct profile *profile, const struct run *run, struct text *remark);
