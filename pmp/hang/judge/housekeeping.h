#pragma once

#include "pmp/hang/snapshot.h"

// Whether a runtime has started the thread for itself, and it runs none of the program's code.
bool thread_keeps_house(const struct profile *profile, const struct snapshot_thread *thread);
