// What judging and describing take for granted of a snapshot, and a file may not keep to.
#pragma once

#include "pmp/hang/snapshot.h"

// Each gives what is wrong, to follow "this thread" or "this dump"; or NULL.
const char *saved_thread_fault(const struct snapshot *snapshot,
                               const struct snapshot_thread *thread);
const char *saved_snapshot_fault(const struct snapshot *snapshot);
