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

// Whether a futex call that this frame makes could be glibc's, for one of its own locks.
bool runtimes_allow_glibc_lock(const struct profile *profile, const struct frame *frame);

// Whether the module of this file name is one of a runtime's `host_modules`.
bool runtimes_have_host_module(const char *name);

// The runtime whose scheduler sleeps in this function, or NULL.
const struct runtime *runtime_scheduling_in(const char *function);

// NULL unless the runtime of that name has one.
const struct named_lock *runtime_named_lock(const char *runtime_name);
