// Finds the objects that a process has given up without any stack showing it: a library that it has
// unloaded, or the files of a program that has ended. Only objects with stakes are looked at.
//
// The maps are read only after a change has shown, since that takes a lock that the target needs.
#pragma once

#include "pmp/object/address_space.h"

bool stale_mappings_matter(const struct address_space *space);

// Sets `is_stale` in each mapping that has gone, for address_space_drop_stale, and `*found` if
// there is one. Returns false, with nothing set, unless `target` shows the same program as before.
bool stale_mappings_find(struct address_space *space, const struct target *target, bool *found);
