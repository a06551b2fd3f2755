// Two profiles in one, so that both share their stacks.
#pragma once

#include "collapse/profile/profile.h"

enum { SIDE_BEFORE, SIDE_AFTER };

// A profile without times whose thread SIDE_BEFORE holds every sample of `before`, and whose
// thread SIDE_AFTER every sample of `after`. Its unit is that of `after`, and its command names
// both titles.
struct profile *before_after_join(const struct profile *before, const struct profile *after);
