// One process that is being sampled: its list of threads, and its part of a tick.
#pragma once

#include "pmp/sample/idle_threads.h"
#include "pmp/sample/punctuality.h"
#include "pmp/sample/thread.h"

#include <time.h>

struct process_thread {
    struct sampled_thread thread;
    struct idle_record idle;
    struct sampled_process *process;
    bool is_out_of_sight; // during a lockout
};

struct sampled_process {
    struct thread_group group;
    struct punctuality *punctuality;
    VEC(struct process_thread *) threads;
    struct int_map thread_by_tid;
    struct idle_threads idle;
    bool has_cpu_clock;
    clockid_t cpu_clock;
    size_t next_to_reread;
    uint64_t next_tick; // the first that it has not had
    bool is_in_lockout;
};

// What all processes share.
struct process_surroundings {
    struct sampling *sampling;
    struct file_budget *budget;
    struct object_store *store;
    struct punctuality *punctuality;
};

// `found_ns` is 0 for one that was there at the start. NULL if it has gone, or, with a note, if its
// files cannot be opened.
struct sampled_process *process_create(struct process_surroundings surroundings, pid_t pid,
                                       int64_t found_ns);
void process_destroy(struct sampled_process *process);

// Samples each of its threads. Returns false once it has exited.
bool process_tick(struct sampled_process *process);

// Whether one of its threads is known to be the one that kept pmp out, as in lockout.h.
bool process_explains_lockout(struct sampled_process *process);
// Takes a tick that fell in a lockout by any process, from what can still be proven. The thread
// that caused it keeps its sample, and so do those that have slept throughout. The others' are
// lost.
void process_tick_in_lockout(struct sampled_process *process);
// Call it before each ordinary tick begins.
void process_end_lockout(struct sampled_process *process);
