// Tells the user when a stop has changed the result of a call.
#pragma once

#include "pmp/sample/thread.h"

// Counts and tells such a call; for any other it does nothing.
void disturbance_tell(struct sampled_thread *thread, const struct stopped_thread *stopped);
