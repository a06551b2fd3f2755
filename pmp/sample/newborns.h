// Watches the children of one thread, since two things go wrong if pmp is attached while one is
// new.
//
// Linux drops an ignored SIGCHLD unless the parent is traced. It then wakes some other thread for
// it, whose epoll_wait fails with EINTR. And a leak checker or a crash reporter starts a helper
// that traces the process itself, and gives up if pmp is in its way.
#pragma once

#include "collapse/base/hash.h"
#include "pmp/sample/thread_files.h"

// All zeros is a thread whose children have not been read.
struct newborns {
    bool is_read;
    bool has_child, has_had_child;
    uint64_t list_hash, children_faults;
    int64_t changed_ns; // when a child last came or went
    bool has_helper;    // its youngest is no ordinary child, but one that ends without a signal
};

// Call it just before attaching. It reads one small file. `children_faults`, from the process's
// stat, shows children that have come and gone between two calls.
void newborns_read(struct newborns *newborns, struct thread_files *files, uint64_t children_faults,
                   int64_t now_ns);

// A process may be between two children when pmp comes. Nothing says how long ago it had its last,
// so those that have had one, and have several threads, are watched for a moment. This adds the
// ones that then have another to `parents`.
void newborns_find_parents(const pid_list *pids, struct int_map *parents);
// Whether such a parent, found at that time, is still taken to be one.
bool newborns_may_come(int64_t found_ns, int64_t now_ns);
// Whether children come and go, so that one may exit at any moment.
bool newborns_may_exit(const struct newborns *newborns, int64_t now_ns);
bool newborns_may_trace(const struct newborns *newborns, int64_t now_ns);
