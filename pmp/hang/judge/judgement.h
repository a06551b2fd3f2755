// What follows from a snapshot. It points into the snapshot, which must outlive it unchanged.
#pragma once

#include "collapse/analysis/stalls.h"
#include "pmp/hang/snapshot.h"

struct runtime;

// What a thread did during the watch, from the least active to the most.
enum activity {
    ACTIVITY_BLOCKED,
    ACTIVITY_WAKING, // only to return to the same wait
    ACTIVITY_SPINNING,
    ACTIVITY_WORKING,
    ACTIVITY_COUNT,
};

// Why a wait that looks like part of a deadlock may yet end.
enum doubt {
    DOUBT_NONE,
    DOUBT_OTHER_THREAD,  // one that can still act may unlock a lock that it did not take
    DOUBT_OTHER_PROCESS, // one that shares the lock may unlock it, or be its true owner
    DOUBT_TIMER,         // the process catches a timer's signal, or may
    DOUBT_SIGNAL,        // it catches some signal, and has a thread or a child that can send one
    DOUBT_HALTED,        // it is stopped or frozen, so its call may have returned already
    DOUBT_COUNT,
};

struct judged_thread {
    const struct snapshot_thread *seen;
    const struct snapshot_process *process;
    struct wait wait; // as seen, less what a second look did not bear out; it owns no memory
    enum activity activity;
    size_t lock_waiters; // threads that wait for a lock that it holds
    bool has_crashed;    // it got the signal of the snapshot's crash
    bool is_deadlocked;  // one of a deadlock
    bool is_only_likely; // that is not proven
    bool is_stuck;       // that, or waiting behind one
    enum doubt doubt;    // what alone keeps it from being stuck
};

typedef VEC(const struct judged_thread *) judged_list;

// A target that is frozen, or has stopped threads.
struct halt {
    const struct snapshot_process *process;
    size_t threads, stopped;
};

struct deadlock {
    enum deadlock_form {
        DEADLOCK_CYCLE,     // each thread waits for the next
        DEADLOCK_ABANDONED, // all wait for one lock, whose owner is gone
        DEADLOCK_REFUSED,   // the first was refused a mutex; the rest of its cycle is among the
                            // others
    } form;
    bool is_likely; // and not proven, since one of its holders is inferred
    judged_list threads;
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
    EVIDENCE_CRASH, // in its own code; a signal from outside may find a thread in any wait
};

// Shown threads with the same stack and the same kind of wait.
struct thread_group {
    judged_list threads;
    enum activity activity; // of its most active thread
    enum evidence evidence;
    size_t distance;  // in calls, from its resting place
    size_t score;     // that, for ranking groups of equal evidence; waits for input count half
    bool has_rest;    // another group shows where it would rest
    bool is_in_work;  // it is far from there, and waits for something other than input
    bool keeps_house; // for a runtime, and is in no trouble
};

// The holders of a wait, their holders, and so on.
struct chain {
    holder_list links;        // nearest first; with the waiter, if the chain leads back to it
    const struct holder *end; // among the links; NULL unless there is exactly one
    bool is_circle;           // there is none
    bool has_timeout;         // one of the links' waits has
    enum doubt doubt;         // the waiter's, or else that of the nearest link with one
};

// Threads that wait alike and are worth a sentence of the verdict.
struct finding {
    judged_list threads;                 // the first is of the largest group among them
    const struct judged_thread *example; // one whose holders are known, if any are
    struct chain chain;                  // from the example; empty if no holder is known
    size_t objects;                      // how many different things they wait on
    bool has_one_place;                  // all of them wait in one function
    bool is_contention;                  // they wait for a lock that was seen to change hands
    bool is_idle_pool;
};

typedef VEC(const struct snapshot_task *) task_pointers;

// How unusual a group of tasks is. From TASKS_AWAIT_A_LOCK on, it is worth a sentence.
enum task_evidence {
    TASKS_KEEP_HOUSE,
    TASKS_REST,
    TASKS_AWAIT_OTHERS,
    TASKS_WORK,
    TASKS_AWAIT_A_LOCK,
    TASKS_ARE_LOST, // nothing can end their wait
    TASKS_ARE_MANY, // and wait for others
    TASKS_CROWD_A_LOCK,
    TASKS_PILE_UP,
};

// Tasks with the same stack, reason and creator.
struct task_group {
    task_pointers tasks;
    enum task_evidence evidence;
    size_t gain; // during the watch, if that is more than chance
};

// Of the shown threads.
struct totals {
    size_t threads, by_activity[ACTIVITY_COUNT];
    size_t in_kernel;   // of which a core shows nothing more
    bool is_whole;      // they are all the threads of the targets
    bool is_standstill; // each waits with no timeout, and nothing in sight is about to end that
    bool is_closed;     // and short of a proven deadlock, they can only be waiting for each other
};

// A verdict has room for about so many deadlocks and findings together.
enum { VERDICT_ROOM = 4 };

struct judgement {
    const struct snapshot *snapshot;
    VEC(struct judged_thread) threads; // row for row with the snapshot's
    VEC(struct halt) halts;
    VEC(struct deadlock) deadlocks;
    stall_list stalls;                  // in the watch
    size_t stuck_behind;                // threads that wait behind those
    VEC(struct thread_group) groups;    // the most suspect first; none if no thread is shown
    VEC(struct finding) findings;       // in the order in which to tell them
    const struct runtime *hides_tasks;  // a runtime in use whose blocked tasks show in no thread
    VEC(struct task_group) task_groups; // the most unusual first
    size_t task_findings;               // so many of those are for the verdict
    VEC(task_pointers) task_cycles;     // in which each awaits the next
    task_pointers mailboxes;            // the few longest, of which so many are long:
    size_t long_mailboxes;
    struct totals totals;
};

void judgement_destroy(struct judgement *judgement);
DEFINE_CLEANUP(struct judgement, judgement_destroy)

// NULL if the snapshot lacks it, as for a holder's tid of 0. As constant as the argument.
struct judged_thread *judgement_thread(const struct judgement *judgement, pid_t tid);

bool judgement_proves_deadlock(const struct judgement *judgement);

// Whether both wait on one object, and for the same holders.
bool threads_share_wait(const struct judged_thread *a, const struct judged_thread *b);
