// Watches the children of one thread, since two things go wrong if pmp is attached while one is
// new.
//
// Linux drops an ignored SIGCHLD unless the parent is traced. It then wakes some other thread for
// it, whose epoll_wait fails with EINTR. And a leak checker or a crash reporter starts a helper
// that traces the process itself, and gives up if pmp is in its way.
#pragma once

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

// Whether a process has waited for children before pmp came. Nothing says how long ago, so this
// holds until it has been watched for a moment.
bool newborns_may_come(uint64_t children_faults, int64_t watched_ns);
// Whether children come and go, so that one may exit at any moment.
bool newborns_may_exit(const struct newborns *newborns, int64_t now_ns);
bool newborns_may_trace(const struct newborns *newborns, int64_t now_ns);
