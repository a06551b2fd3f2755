// One thread's wait, in words and as links to those who can end it.
#pragma once

#include "pmp/proc/procfs.h"

enum wait_kind {
    WAITS_NOT,
    WAITS_MUTEX,
    WAITS_RWLOCK,
    WAITS_STDIO_LOCK,
    WAITS_LOCK, // of a language or library that records no owner
    WAITS_PYTHON_LOCK,
    WAITS_FILE_LOCK,
    WAITS_JOIN,
    WAITS_CONDITION,
    WAITS_SEMAPHORE,
    WAITS_BARRIER,
    WAITS_ONCE,
    WAITS_FUTEX,
    WAITS_PIPE,
    WAITS_FIFO_OPEN,
    WAITS_SOCKET,
    WAITS_ACCEPT,
    WAITS_CONNECT,
    WAITS_FILE,
    WAITS_POLL,
    WAITS_CHILD,
    WAITS_SLEEP,
    WAITS_SIGNAL,
    WAITS_OTHER,
    WAIT_KIND_COUNT,
};

struct wait_traits {
    const char *name;     // in JSON
    const char *noun;     // of what a futex stands for; otherwise NULL
    const char *relation; // leads from the wait to its holders: " held by"
    bool is_lock;
    bool is_restful; // idle threads wait so
};

extern const struct wait_traits wait_traits[WAIT_KIND_COUNT];

struct holder {
    pid_t pid;
    pid_t tid; // 0 where any of several threads could end the wait
};

struct wait {
    enum wait_kind kind;
    struct text detail; // follows "waits": "to read from pipe:[41]"
    bool is_timed;
    double timeout_s; // what is left of a deadline, or the length asked for; negative if unknown
    bool is_deadline;
    bool is_output;      // a reader is what it lacks
    bool is_from_memory; // `detail` holds what a pointer among the arguments led to
    bool is_over;        // the thread had moved on by the time it was examined

    uint64_t address; // of a lock or a futex
    unsigned readers; // that hold an rwlock
    VEC(struct holder) holders;
    bool is_certain;    // nobody but the holders can end it
    bool owner_is_gone; // the lock is held, by no live thread
    pid_t gone_owner;   // as the lock records it, or 0
};

void wait_deinit(struct wait *wait);
