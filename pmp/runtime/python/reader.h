// CPython's frames, among the native ones.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader python_frame_reader;
