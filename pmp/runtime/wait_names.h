// Says what each waiting sample waits for, from its system call, its frames and what was read of
// it.
#pragma once

#include "collapse/profile/profile.h"

// Leaves no AWAITS_UNCHECKED in a run, and marks the threads that keep house. It needs names, mixed
// frames and plumbing_mark.
void profile_name_waits(struct profile *profile);
