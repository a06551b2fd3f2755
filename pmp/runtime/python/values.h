// The stack of values that a frame computes with.
#pragma once

#include "pmp/runtime/python/frames.h"

uint64_t python_first_argument(const struct python_heap *heap, const struct python_frame *frame);
// From the bottom.
uint64_t python_value(const struct python_heap *heap, const struct python_frame *frame,
                      size_t index);
// How many would outlast an exception where the frame is now. Only those are sure to be in use.
size_t python_kept_count(struct python_heap *heap, struct python_frame *frame);
// For a frame that is suspended in an `await`.
uint64_t python_awaited(const struct python_heap *heap, const struct python_frame *frame);
