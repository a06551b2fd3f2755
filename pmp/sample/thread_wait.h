// What is known of each thread's wait besides its stack. waits.c begins and ends these, and
// lock_waits.c and outside_waits.c follow their holders.
#pragma once

#include "pmp/sample/holder_search.h"
#include "pmp/sample/observer.h"
#include "pmp/sample/time_budget.h"
#include "pmp/target/peek.h"

#include <sys/queue.h>

struct sampled_thread;

enum lock_maker { LOCK_UNKNOWN, LOCK_OF_GLIBC, LOCK_OF_LANGUAGE };

// What one reading of a futex has shown.
struct lock_reading {
    enum lock_maker family;
    const char *noun; // NULL if that is left to the stack
    uint64_t address;
    pid_t inner_owner;
    bool is_shared, is_inferred, needs_search;
};

// All zeros is a thread that has not waited.
struct thread_wait {
    struct proc_syscall call; // the last that it was seen in
    int64_t since_ns;         // when it was first seen in that, with those arguments
    struct wait_facts facts;
    bool is_told; // the observer has them
    enum wait_follower { FOLLOW_NONE, FOLLOW_LOCK, FOLLOW_OUTSIDE } follower;
    int64_t next_try_ns;           // for the slow way to its holder; INT64_MAX for never
    struct sampled_thread *thread; // while it is listed
    TAILQ_ENTRY(thread_wait) link;

    struct {
        enum lock_maker family;
        pid_t inner_owner;  // as last read
        bool is_shared;     // between processes
        bool needs_search;  // its language could say more, with time
        int64_t located_ns; // the maps' read_ns when `facts.module` was found
    } lock;

    struct holder_request *request;
    int lock_fd;              // as in its answer
    pid_t sought_owner;       // of a shared lock
    bool had_holder;          // for that owner, on the last tick that sought it
    char *path, *holder_name; // for the facts
};

// `name` is needed only for a holder in another process. All zeros is none.
void thread_wait_set_holder(struct thread_wait *wait, pid_t pid, pid_t tid, const char *name);
// It must not be listed.
void thread_wait_deinit(struct thread_wait *wait);

// Of one process. Initialise `followed`, and leave the rest zero.
struct process_waits {
    TAILQ_HEAD(, thread_wait) followed; // the oldest first
    struct int_map first_readings;      // of each lock, on this tick
    struct int_map last_readings;
    VEC(struct lock_reading) readings;
    struct int_map tid_by_inner; // of its live threads; thread.c keeps these two
    enum { IDS_UNKNOWN, IDS_ARE_PMPS, IDS_ARE_NESTED } ids;
    bool has_run, had_run; // any of its threads, on this tick and the one before
    bool is_frozen;
    int64_t freezer_read_ns;
};

void process_waits_deinit(struct process_waits *waits);

// Of all processes.
struct wait_tools {
    bool reads_objects, reads_holders;
    struct holder_search *search; // or NULL
    struct time_budget budget;    // for the languages' searches
    struct peek memory;
};
