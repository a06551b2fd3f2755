// Finds the stretches in which a thread waits for a lock, is in D state, or is stopped or frozen.
#pragma once

#include "collapse/analysis/stretch.h"

// Adds short waits for a lock too, since their threads may belong to another's stall.
void long_waits_find(const struct stretch_search *search, stretch_list *found);
