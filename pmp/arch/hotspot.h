// The frames of HotSpot's interpreter, which are linked by their frame pointers however the JVM was
// started.
#pragma once

#include "pmp/arch/code.h"

// Whether the frame is one of those; and if so, its layout.
bool hotspot_interpreter_layout(const struct registers *frame, struct code_reader code,
                                struct word_reader stack, struct frame_layout *layout);
