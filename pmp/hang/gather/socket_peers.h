// Finds the local process at the other end of a socket, and what that has left unread.
#pragma once

#include "pmp/hang/gather/proc_cache.h"

// For each of the wait's sockets. It may add processes to the snapshot.
void socket_peers_find(struct snapshot *snapshot, struct proc_cache *cache,
                       const struct snapshot_thread *thread, struct wait *wait);
