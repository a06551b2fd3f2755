// A step out of generated code, or of code about which its file says nothing.
#pragma once

#include "pmp/unwind/walk.h"

bool step_without_rule(struct walk *walk);
