#pragma once

#include "pmp/hang/gather/core_reading.h"

// The signal that ended the core's process, if one did.
struct crash core_crash_read(struct core_reading *reading);
