// Groups threads, and ranks the groups that are stuck in the middle of work above the idle ones.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Fills `groups`, and each thread's `lock_waiters`. Deadlocks and activities must be known.
void groups_make(struct judgement *judgement);
