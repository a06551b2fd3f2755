// Finds the native frame that runs each group of Python frames.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/runtime/python/frames.h"

struct python_evaluator {
    struct address_range code;
    // A compiler moves its rare parts elsewhere, with no symbol, but the callers stay the same.
    struct int_map callers;
};

// Whether any native frame is one of its calls.
bool python_evaluator_is_in(struct python_evaluator *evaluator, const struct language_walk *walk);
// The first that is, from that one outwards; or the number of frames.
size_t python_next_evaluator(const struct python_evaluator *evaluator,
                             const struct language_walk *walk, size_t from);

// Gives `walk` the frames, with their hosts. False if they cannot be this thread's.
bool python_place(const struct python_evaluator *evaluator, struct python_stack *stack,
                  struct language_walk *walk);
