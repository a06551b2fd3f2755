// What the readers of frames, locks and tasks know of one CPython.
#pragma once

#include "pmp/runtime/python/locks.h"
#include "pmp/runtime/python/placing.h"

struct python {
    struct address_range module;
    struct python_evaluator evaluator;
    struct python_heap heap;
    struct python_threads threads;
    struct python_stack stack;
    struct python_locks locks;
    struct python_tasks *tasks; // NULL unless they are being read
};
