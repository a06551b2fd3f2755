// Reads waits on files, pipes and sockets, whether by descriptor or by path.
#pragma once

#include "pmp/hang/gather/sockets.h"
#include "pmp/target/target.h"

// Fills in the kind and the object of the thread's wait, and leaves both alone if its call is no
// such wait. For a live thread, call it inside guard_run. For a core, `sockets` is NULL, and only
// what the call's arguments say is told.
void descriptors_read_wait(struct snapshot *snapshot, const struct target *target,
                           struct socket_table *sockets, const struct snapshot_thread *thread,
                           struct wait *wait);
