// What the sampler does with a snapshot: it walks it, and gets more if that is not enough.
#pragma once

#include "pmp/sample/snapshots.h"

// For requests whose owner is a `struct sampled_thread`.
snapshot_client snapshot_answer;
