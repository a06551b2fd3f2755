// What every thread of some processes waits for, who holds that, and what follows from it.
#pragma once

#include "pmp/hang/wait.h"
#include "pmp/sample/recorder.h"

#include <stdio.h>

// What a thread did during the watch, from the least active to the most.
enum activity {
    ACTIVITY_BLOCKED,
    ACTIVITY_WAKING, // only to return to the same wait
    ACTIVITY_SPINNING,
    ACTIVITY_WORKING,
    ACTIVITY_COUNT,
};

typedef VEC(struct hang_thread *) hang_thread_list;

struct hang_process {
    pid_t pid;
    char name[PROC_NAME_SIZE];
    struct text command;
    long thread_count;
    bool is_target; // otherwise a chain of waits led to it
    bool is_zombie, is_frozen;
    bool is_nested; // in a pid namespace below pmp's
    bool catches_alarm, catches_child;
    pid_t tracer;
    int64_t cpu_ns;              // before its threads were read
    bool has_run;                // since then
    struct int_map tid_by_inner; // filled when first needed
};

struct hang_thread {
    struct hang_process *process;
    pid_t tid;
    char name[PROC_NAME_SIZE];
    bool is_shown; // it was watched; the others only complete a chain
    enum thread_state state;
    enum activity activity;
    struct proc_syscall blocked;
    uint64_t leaf_offset; // of `blocked.pc` in its module, or 0
    stack_id stack;       // 0 if there is none
    struct text kernel;   // in D state; as proc_read_kernel_stack gives it
    struct wait wait;
    bool has_wait, is_followed;

    size_t lock_waiters; // threads that wait for a lock that it holds
    bool is_deadlocked;  // one of a proven deadlock
    bool is_doomed;      // that, or waiting behind one
};

// How sure it is that a group's wait is trouble rather than rest.
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_WORKS,
    EVIDENCE_OBSTRUCTED, // spinning, or in a wait that no idle thread is in
    EVIDENCE_AWAITS_LOCK,
    EVIDENCE_DISK,
    EVIDENCE_HOLDS_LOCK,
    EVIDENCE_DEADLOCK,
};

// Threads with the same stack and the same kind of wait.
struct hang_group {
    hang_thread_list threads;
    enum activity activity; // of its most active thread
    enum evidence evidence;
    size_t score;    // among groups of equal evidence: how deep in its work it is
    bool is_in_work; // well below where its siblings rest
};

struct deadlock {
    hang_thread_list threads; // each waits for the next; or all for an abandoned lock
    bool is_abandoned;
};

struct hang {
    struct profile *profile;
    int64_t watched_ns; // 0 for a single look
    VEC(struct hang_process *) processes;
    hang_thread_list threads;
    struct int_map process_by_pid, thread_by_tid;
    struct census *census;
    VEC(struct deadlock) deadlocks;
    VEC(struct hang_group) groups; // the most suspect first
    struct text verdict;           // clean lines; one that adds to the line above is indented
};

// Examines what a finished recorder has watched. It must have kept times, pids and tids.
// This stops no thread, and gives up on any read that the target blocks.
struct hang *hang_examine(struct recorder *recorder, const pid_list *pids,
                          const struct selection *selection, struct notes *notes);
void hang_destroy(struct hang *hang);
DEFINE_CLEANUP(struct hang, hang_destroy)

// `columns` is the width at which to fold sentences, or 0.
void hang_write_text(const struct hang *hang, FILE *out, int columns, bool has_colour);
void hang_write_json(const struct hang *hang, FILE *out);

// "blocked", "waking", "spinning" or "working".
const char *activity_name(enum activity activity);
