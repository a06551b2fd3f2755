// Leads a walk from one of Go's stacks to another: a goroutine's, the thread's own and the one for
// signals. The frames themselves are native ones, which table.h describes.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader go_frame_reader;
