// Makes the calling thread wake on time, even on a CPU that the target keeps busy. Otherwise it
// would run only when the target sleeps, and short bursts of work would go unseen.
#pragma once

#include <stdbool.h>

// Returns true if the thread now outranks the target, and so must leave it time to run.
bool become_punctual(void);
