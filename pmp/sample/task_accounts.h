// For --tasks: tells the observer what each task of one process does, in place of its threads.
//
// On each tick the threads are sampled first, as ever, and a stack that turns out to be a
// task's is that task's sample. All the other tasks are then read from the runtime's list.
#pragma once

#include "pmp/sample/observer.h"
#include "pmp/sample/program_tasks.h"

// All zeros has none.
struct task_accounts {
    VEC(struct task_account *) all;
    struct int_map by_id;
    int64_t program_seen_ns;
};

// One tick of one process.
struct task_round {
    struct task_accounts *accounts;
    const struct observer *observer;
    struct task_tools *tools;
    struct program *program;
    const struct target *target;
    pid_t pid;
    const char *process_name;
    uint64_t tick;
};

void task_accounts_deinit(struct task_accounts *accounts, const struct observer *observer);

// For a thread's sample. Returns one more than the id of the task that it is of, or 0.
uint64_t task_accounts_take(struct task_round round, struct observation seen);
// Says that such a sample is the task's on this tick. Call it before the next function.
void task_accounts_keep(struct task_round round, uint64_t task, enum thread_state state,
                        enum running_part part);
void task_accounts_sample(struct task_round round);
