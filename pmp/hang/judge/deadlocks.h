// Finds the deadlocks among the threads that proof.h shows to be stuck: cycles of waits, waits for
// an abandoned lock, and threads to which the kernel has refused a mutex.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Fills `deadlocks` and `stuck_behind`, and each thread's `is_deadlocked`, `is_stuck` and `doubt`.
// A wait that only seemed to be part of a deadlock is marked as over.
void deadlocks_prove(struct judgement *judgement);
