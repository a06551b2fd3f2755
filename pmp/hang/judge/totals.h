// Counts the shown threads, and tells whether any of them can be expected to move.
#pragma once

#include "pmp/hang/judge/judgement.h"

// Deadlocks and activities must be known.
struct totals totals_count(const struct judgement *judgement);
