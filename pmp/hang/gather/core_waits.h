// Reads what the threads of a core were waiting for.
#pragma once

#include "pmp/hang/gather/core_reading.h"

// Sets each thread's state, call and wait, with the owner of its lock.
void core_waits_read(struct core_reading *reading);
