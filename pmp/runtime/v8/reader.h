// JavaScript's frames in Node. Each is a native frame that keeps its function below its frame
// pointer, whether it is interpreted or compiled. Calls that V8 has inlined have none.
#pragma once

#include "pmp/runtime/v8/heap.h"

extern const struct frame_reader node_frame_reader;

// As the reader's `open`. Its built-in code lies in `module`.
void *node_open(const struct v8_heap *heap, struct address_range module);
