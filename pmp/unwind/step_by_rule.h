// A step by what a file says of an address: its unwind table, or its code.
#pragma once

#include "pmp/unwind/walk.h"

bool step_by_layout(struct walk *walk, struct frame_layout layout);
// A call through a bad pointer faults before it has a frame.
void step_out_of_bad_call(struct walk *walk);
bool step_by_rule(struct walk *walk, struct rule rule);
