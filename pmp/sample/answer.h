// What the sampler does when a thread that it has asked for its registers answers, or cannot.
#pragma once

#include "pmp/sample/running.h"
#include "pmp/sample/snapshots.h"

// Both are for requests whose owner is a `struct sampled_thread`.
extern const struct running_client answer_client;
snapshot_client answer_snapshot;
