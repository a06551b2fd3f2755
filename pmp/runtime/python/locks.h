// The GIL, and the locks of the module `threading`.
#pragma once

#include "pmp/runtime/python/frames.h"
#include "pmp/runtime/python/threads.h"

// All zeros is a new one.
struct python_locks {
    uint64_t reading;
    struct int_map holder_by_lock; // from the `with` blocks of that reading
};

extern const struct lock_words python_lock_words[];

void python_locks_deinit(struct python_locks *locks);
struct language_lock python_locks_explain(struct python_locks *locks,
                                          struct python_threads *threads, struct python_heap *heap,
                                          struct lock_question question);
