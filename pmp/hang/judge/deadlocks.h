// Proves deadlocks: cycles of waits, and waits for an abandoned lock, that have no timeout and
// that a second look bore out.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Fills `deadlocks` and `stuck_behind`, and each thread's `is_deadlocked` and `is_stuck`. A wait
// that only seemed to be part of a deadlock is marked as over.
void deadlocks_prove(struct judgement *judgement);
