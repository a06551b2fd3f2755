#pragma once

#include "pmp/hang/judge/judgement.h"

// Whether a runtime has started the thread for itself, and it runs none of the program's code.
bool thread_keeps_house(const struct profile *profile, const struct snapshot_thread *thread);
// Whether it is of a runtime's own pool, and has nothing to do.
bool thread_awaits_work(const struct profile *profile, const struct judged_thread *thread);
