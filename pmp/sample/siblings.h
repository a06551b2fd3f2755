// What a signal for the whole process would do to each of its threads, as far as their waits show.
// While one thread is attached, Linux may wake another for a signal that it would have dropped.
#pragma once

#include "pmp/sample/thread_files.h"

#include <sys/queue.h>

// All zeros is a thread that has had no look.
struct sibling {
    bool is_seen;
    bool is_fragile; // it has waited in a call that any signal ends for good
    // Set while it is listed, from a wait that would go on in restart_syscall until its filter has
    // been read. A thread can install one whenever it runs, and most processes never need to know.
    struct thread_files *files;
    LIST_ENTRY(sibling) link;
};

struct siblings {
    long robust; // those that are seen and not fragile
    bool has_filter;
    LIST_HEAD(, sibling) unchecked;
};

// Call these after each look, for each wait that a look finds, and when the thread has gone.
void siblings_note_look(struct siblings *all, struct sibling *one);
void siblings_note_wait(struct siblings *all, struct sibling *one, struct thread_files *files,
                        const struct syscall *call);
void siblings_forget(struct siblings *all, struct sibling *one);

// Whether a thread other than `one`, of `thread_count` in all, could get EINTR.
bool siblings_may_be_fragile(const struct siblings *all, const struct sibling *one,
                             long thread_count);
// Whether one could be sent into restart_syscall under a seccomp filter, which may kill for that.
bool siblings_have_filter(struct siblings *all);
