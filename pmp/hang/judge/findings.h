// Chooses the few sets of threads that the verdict speaks of, after any deadlocks.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Fills `findings` from the ranked groups. A thread that is stuck, or that an earlier finding has
// among its threads or in its chain, is in no later one.
void findings_choose(struct judgement *judgement);
