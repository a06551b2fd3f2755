// Reads a perf map: the lines "START SIZE NAME" with which a JIT compiler names its code.
#pragma once

#include "collapse/profile/resolve.h"
#include "pmp/symbol/addresses.h"

// The frame lasts only for the call.
typedef void perf_map_found(void *context, size_t index, struct source_frame frame);

// Reports each address that the map names, once. Where entries overlap the later one wins, since
// runtimes reuse memory. The file may be growing and of any size; memory does not depend on it.
void perf_map_search(int fd, struct addresses runtime_addrs, perf_map_found *found, void *context);
