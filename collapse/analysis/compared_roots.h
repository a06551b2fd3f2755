// Whether the stacks of a comparison start with their processes, where --show does not say. Two
// stacks match only if their roots do.
#pragma once

#include "collapse/profile/profile.h"

// Folded text does not, though its stacks may start with them.
bool profile_names_processes(const struct profile *profile);

// As labels_with_default, for one side.
unsigned labels_to_compare(unsigned labels, const struct profile *side,
                           const struct profile *other);
