#pragma once

#include "pmp/hang/snapshot.h"

// A profile with one sample for each shown thread, and without times.
struct profile *snapshot_as_profile(const struct snapshot *snapshot);
