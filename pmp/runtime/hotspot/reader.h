// Java's frames in HotSpot: interpreted, compiled and inlined. All that changes while a thread runs
// is on its stack, so a copy of that is enough.
#pragma once

#include "pmp/runtime/frame_reader.h"

extern const struct frame_reader java_frame_reader;
