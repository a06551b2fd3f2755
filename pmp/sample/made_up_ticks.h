// Takes the ticks that fell in a lockout afterwards, from what can still be proven. The thread that
// caused it keeps its sample, and so do those that have slept throughout. Any other gets samples
// without a stack for as long as the kernel counts it as running, and the rest are lost.
#pragma once

#include "pmp/sample/process.h"

// Whether one of its threads is known to be the one that kept pmp out, as in lockout.h.
bool made_up_ticks_have_cause(struct sampled_process *process);
// Takes one for this process, whichever was the cause.
void made_up_ticks_take(struct sampled_process *process);
// Call it before each ordinary tick begins.
void made_up_ticks_end(struct sampled_process *process);
