#pragma once

#include "collapse/profile/profile.h"
#include "pmp/core/core_modules.h"

// Says which files are missing or of another build, and which that the profile's frames lie in
// could not be proven to be the same.
void core_advise(const struct core_modules *modules, const struct profile *profile,
                 struct notes *notes);
