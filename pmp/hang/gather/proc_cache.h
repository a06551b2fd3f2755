// The tables that are too slow to read from /proc again for each wait. Each is read when it is
// first needed, and none of it goes into the snapshot.
#pragma once

#include "pmp/hang/gather/open_files.h"
#include "pmp/hang/gather/sockets.h"

// All zeros is an empty one.
struct proc_cache {
    struct process_list processes;
    struct open_files files;
    struct socket_table sockets;
    struct int_map tid_by_inner; // for processes in other pid namespaces
};

// It is empty afterwards, and can be used again.
void proc_cache_clear(struct proc_cache *cache);
