// Lisp's frames in SBCL.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader sbcl_frame_reader;
