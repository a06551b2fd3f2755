// What the sampler does when a thread that it has asked to stop answers, or cannot.
#pragma once

#include "pmp/sample/running.h"

// For requests whose owner is a `struct sampled_thread`.
extern const struct running_client answer_client;
