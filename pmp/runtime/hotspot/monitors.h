// Which monitor a Java thread waits to enter, and who owns it.
#pragma once

#include "collapse/base/hash.h"
#include "collapse/base/vec.h"
#include "pmp/runtime/hotspot/structs.h"

// All zeros is a new one.
struct java_monitors {
    uint64_t listing, reading; // as in a question: when the threads, and the owners, were read
    VEC(uint64_t) threads;
    struct int_map thread_by_tid, owner_by_monitor;
    struct int_map strangers; // the ids of waiting threads that a fresh list has lacked
};

extern const struct lock_words java_lock_words[];

void java_monitors_deinit(struct java_monitors *monitors);
struct language_lock java_monitors_explain(struct java_monitors *monitors,
                                           const struct java_structs *structs,
                                           struct lock_question question);
