// What the runtimes together can tell of a waiting thread from its frames.
#pragma once

#include "collapse/profile/profile.h"
#include "pmp/runtime/runtime.h"

struct futex_reading {
    enum futex_use use;
    const struct runtime *runtime; // whose sign decided; NULL for USE_UNKNOWN
};

// What the futex stands for that a thread with this stack waits on.
struct futex_reading runtimes_read_futex(const struct profile *profile, stack_id stack);
// The first futex of the object that has one at `address`, so that all its waiters have the same.
uint64_t runtimes_first_futex(const struct profile *profile, stack_id stack, uint64_t address);

// Whether a futex whose memory looks like that lock of glibc's is one, given the stack and its
// reading.
bool runtimes_believe_layout(const struct profile *profile, stack_id stack,
                             enum futex_use by_layout, struct futex_reading reading);
// Whether that function of the language is one in which a thread waits for a condition or a thread.
bool runtime_waits_for_no_lock_in(const struct runtime *runtime, const char *function);
// Whether a thread with that stack and name is one that a runtime has started for itself.
bool runtimes_keep_house(const struct profile *profile, stack_id stack, const char *thread_name);

const char *futex_use_noun(enum futex_use use);
// USE_UNKNOWN if it is none of those.
enum futex_use futex_use_by_noun(const char *noun);
bool futex_use_is_lock(enum futex_use use);

// Whether the module of this file name is one of a runtime's `host_modules`.
bool runtimes_have_host_module(const char *name);

// The runtime whose scheduler sleeps in this function, or NULL.
const struct runtime *runtime_scheduling_in(const char *function);

// NULL unless the runtime of that name has one.
const struct named_lock *runtime_named_lock(const char *runtime_name);
