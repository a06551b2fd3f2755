// Java's frames in HotSpot: interpreted, compiled and inlined. All that changes while a thread runs
// is on its stack, so a copy of that is enough.
#pragma once

#include "pmp/runtime/hotspot/structs.h"

extern const struct frame_reader java_frame_reader;

// As the reader's `open`.
void *java_open(struct java_table fields, struct java_table types, struct peek *memory,
                struct text *trouble);
