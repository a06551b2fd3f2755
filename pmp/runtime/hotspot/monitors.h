// Which monitor a Java thread waits to enter, and who owns it.
#pragma once

#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/runtime/hotspot/structs.h"

// All zeros is a new one.
struct java_monitors {
    uint64_t reading; // the rest is of that
    VEC(uint64_t) threads;
    struct int_map thread_by_tid, owner_by_monitor;
};

void java_monitors_deinit(struct java_monitors *monitors);
struct language_lock java_monitors_explain(struct java_monitors *monitors,
                                           const struct java_structs *structs,
                                           struct lock_question question);
