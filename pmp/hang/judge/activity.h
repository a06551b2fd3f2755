// Tells from a thread's samples whether it gets anywhere.
#pragma once

#include "pmp/hang/judge/judgement.h"

// The deadlocks must have been proven.
enum activity activity_of(const struct snapshot *snapshot, const struct judged_thread *thread);
