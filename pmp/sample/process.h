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
    // made_up_ticks.c keeps these: for what share of a lockout it was on a CPU, and queued.
    bool is_out_of_sight;
    double cpu_share, queued_share;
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
    int64_t command_read_ns;
    bool has_fresh_command;       // no thread has run since then
    uint64_t next_tick;           // the first that it has not had
    bool is_in_lockout, is_cause; // made_up_ticks.c keeps these three
    int64_t unexplained_ns;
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
