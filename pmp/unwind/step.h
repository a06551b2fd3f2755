// One step of a walk, from a frame to its caller's.
//
// A step is taken only if it lands on a return address, and only by an unwind table, by what the
// code itself does, by what a runtime knows of its own frames, or by a frame pointer that passes no
// return address on its way. A stack is whole only if it ends at something known to be a root.
#pragma once

#include "pmp/unwind/walk.h"

void step_start(struct walk *walk, const struct registers *registers);
// The rule for the current frame.
struct rule step_rule(const struct walk *walk);
// Moves to the caller's frame, or returns false and says why in `end`. The languages are asked
// first.
bool step_to_caller(struct walk *walk, struct rule rule);
