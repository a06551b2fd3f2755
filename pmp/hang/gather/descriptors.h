// Reads waits on files, pipes and sockets, whether by descriptor or by path.
#pragma once

#include "pmp/hang/gather/sockets.h"

// Fills in the kind and the object of the thread's wait, and leaves both alone if its call is no
// such wait. Call it inside guard_run.
void descriptors_read_wait(struct snapshot *snapshot, struct socket_table *sockets,
                           const struct snapshot_thread *thread, struct wait *wait);
