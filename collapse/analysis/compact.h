// The form in which a profile is saved.
#pragma once

#include "collapse/profile/profile.h"

// A copy that holds only what its samples use, numbered in the order of use and without module
// handles. So nothing that was filtered out leaks into a file, and equal profiles give equal bytes.
struct profile *profile_compact(const struct profile *profile, bool keep_times);
