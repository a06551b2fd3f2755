// Lisp's frames in SBCL. Each is a native frame, so a copy of the stack is enough.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader sbcl_frame_reader;
