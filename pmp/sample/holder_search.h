// Looks for the holders that lie outside a waiter's process. That can mean reading all of /proc, so
// it has a thread of its own, and no tick waits for it.
#pragma once

#include "pmp/proc/procfs.h"

struct holder_request {
    pid_t pid, tid;
    struct proc_syscall call;

    // The answer. `holder_pid` stays 0 unless one holder was found.
    pid_t holder_pid, holder_tid;
    char holder_name[PROC_NAME_SIZE];
    int lock_fd; // the holder's descriptor that carries a file lock, or -1

    _Atomic bool is_settled; // by the answer, or by being dropped; whichever is second frees it
};

typedef VEC(struct holder_request *) holder_requests;

// Answers them all, and returns the CPU time that it took.
typedef int64_t holder_finder(const holder_requests *requests);

struct holder_search *holder_search_create(holder_finder *find);
// Drop every request first. It waits for a search that is under way.
void holder_search_destroy(struct holder_search *search);

struct holder_request *holder_search_ask(struct holder_search *search, pid_t pid, pid_t tid,
                                         const struct proc_syscall *call);
static inline bool holder_request_is_answered(const struct holder_request *request)
{
    return request->is_settled;
}
// It may be NULL, and need not have been answered.
void holder_request_drop(struct holder_request *request);
