// Asks for a running thread's snapshot, and sees to it that the maps are those of its moment.
#pragma once

#include "pmp/sample/thread.h"

// Carries out READ_SNAPSHOT. False if it is refused.
bool snapshot_ask(struct sampled_thread *thread, struct proc_schedstat schedstat);
