// JavaScript's frames in Node. Each is a native frame that keeps its function below its frame
// pointer, whether it is interpreted or compiled. Calls that V8 has inlined have none.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader node_frame_reader;
