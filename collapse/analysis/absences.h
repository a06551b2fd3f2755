// Finds the stretches in which a thread stays within one call, away from its resting place,
// although it is usually back far sooner.
#pragma once

#include "collapse/analysis/stretch.h"

void absences_find(const struct stretch_search *search, stretch_list *found);
