// The tables that are too slow to read from /proc again for each wait. Each is read when it is
// first needed, and none of it goes into the snapshot.
#pragma once

#include "pmp/hang/gather/open_files.h"
#include "pmp/hang/gather/sockets.h"
#include "pmp/record/recorder.h"
#include "pmp/target/maps.h"

struct cached_maps {
    pid_t pid;
    struct maps maps;
};

// Set the first member, and leave the rest zero.
struct proc_cache {
    const struct recorder *recorder; // it knows the targets' languages; or NULL
    uint64_t reading;                // as in a lock_question
    struct process_list processes;
    struct open_files files;
    struct socket_table sockets;
    struct int_map tid_by_inner; // for processes in other pid namespaces
    VEC(struct cached_maps) maps;
};

// The maps of a process, read through its thread `tid`; without rows if they cannot be read. The
// next call may move the result, but not its rows. Call it inside guard_run.
const struct maps *proc_cache_maps(struct proc_cache *cache, pid_t pid, pid_t tid);

// It is empty afterwards, and can be used again.
void proc_cache_clear(struct proc_cache *cache);
