// Keeps hold of /tmp/perf-PID.map, in which a JIT lists its code, even if the container goes away.
#pragma once

#include "pmp/target/target.h"

struct perf_map_file;

// The file need not exist yet.
struct perf_map_file *perf_map_file_create(struct target_identity process, int root_fd);
void perf_map_file_destroy(struct perf_map_file *file);

// The newest version that belongs to the process, or -1. Valid until a later call finds another.
int perf_map_file_fd(struct perf_map_file *file);
