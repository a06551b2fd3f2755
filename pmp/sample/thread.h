// One thread that is being sampled. Each of its parts belongs to the file that defines the part's
// type; this file makes them, frees them, and tells the observer about the thread.
#pragma once

#include "collapse/analysis/select.h"
#include "pmp/sample/blocked.h"
#include "pmp/sample/filter_risk.h"
#include "pmp/sample/given_names.h"
#include "pmp/sample/newborns.h"
#include "pmp/sample/own_turn.h"
#include "pmp/sample/rest.h"
#include "pmp/sample/running.h"
#include "pmp/sample/share_check.h"
#include "pmp/sample/siblings.h"
#include "pmp/sample/snapshots.h"
#include "pmp/sample/task_accounts.h"
#include "pmp/sample/thread_state.h"
#include "pmp/sample/thread_wait.h"

// What the threads of all processes share. The sampler owns it.
struct sampling {
    const struct selection *selection;
    int64_t interval_ns;
    enum stops stops;
    bool wants_kernel_frames;
    bool has_schedstat_files, is_privileged;
    bool records_tasks, reads_commands;

    struct notes *notes;
    const struct observer *observer;
    struct stack_walker *walker;
    struct running_reader *reader;
    struct snapshots *snapshots; // NULL if there are none
    struct own_turn own_turn;
    struct task_tools task_tools;
    struct wait_tools wait_tools;
    int64_t tasks_listed_ns;
    bool is_listing_tasks;      // so no stack can be walked, and no maps read
    struct int_map tick_by_cpu; // parts.c keeps it

    uint64_t ticks;         // taken before this one
    int64_t now_ns;         // at the start of this one
    int64_t kernel_tick_ns; // no later than the last before that; those bring run times up to date
    struct text kernel_frames;
    bool has_warned_of_shares, has_warned_of_landings;

    // answer.c keeps these, for the sampler to pace itself by.
    struct {
        int64_t rest_until_ns, last_released_ns;
        bool last_was_late;
    } pace;
};

// Takes the snapshots and the answers that have come.
static inline void sampling_collect(struct sampling *sampling)
{
    if (sampling->snapshots)
        snapshots_collect(sampling->snapshots);
    sampling->reader->collect(sampling->reader);
}

// Takes the answers alone, and makes no system call while no thread is attached.
static inline void sampling_release_stopped(struct sampling *sampling)
{
    if (sampling->reader->attentive_ns)
        sampling->reader->collect(sampling->reader);
}

// The threads of a process that have been seen running on one tick.
struct runners {
    unsigned count;
    pid_t last_tid;
};

// What the threads of one process share. The process owns it.
struct thread_group {
    struct sampling *sampling;
    pid_t pid;
    char name[PROC_NAME_SIZE];
    bool is_renamed;          // its other threads have yet to be told; the process clears it
    int64_t named_program_ns; // the program_seen_ns for which `name` was last checked
    bool is_refused;          // a note says why
    bool has_told_of_filter;
    int64_t parent_ns;     // when newborns_find_parents named it, or 0
    int64_t locked_out_ns; // when it last kept pmp out, as in lockout.h
    pid_t locker_tid;      // the thread that did, if that is known
    struct runners runners, runners_before;
    int64_t found_ns; // 0 if it was there at the start
    int64_t lag_ns;   // lag.c keeps it
    struct threads_folder folder;
    struct program program;
    struct given_names given_names;
    struct sampled_thread *leader; // NULL once it has gone
    struct siblings siblings;
    struct task_accounts tasks;
    struct process_waits waits;
};

// When a thread was last asked for its registers; lockout.c keeps it.
struct last_ask {
    int64_t at_ns;
    int64_t kernel_tick_ns; // as in the sampling
    struct proc_schedstat schedstat;
    int64_t locked_out_ns; // the start of a slow check, if it was then in a call that explains that
};

// The moment that a part with PART_PENDING is of.
struct pending_part {
    struct proc_schedstat schedstat;
    uint64_t tick;
    int cpu;
};

// user_stop.c keeps it.
struct user_stop {
    struct live_walks run;  // of snapshots that are all replaced
    bool was_needed;        // by its last snapshot
    bool needs_its_signals; // none can be used to stop it in user mode
    bool has_tried_release; // since it was asked to
    unsigned times_overdue; // snapshots since then
};

struct sampled_thread {
    struct thread_group *group;
    struct proc_stat stat; // as last read
    bool has_new_name;
    char *given_name; // by its language, or NULL
    int64_t found_ns;
    int64_t named_program_ns; // as in its group, for its own name
    unsigned wanted_states;   // a bit for each; none if --thread or --tid leaves it out
    struct proc_schedstat first_schedstat;
    uint64_t booked_cpu_ns, stops; // since then

    struct knowledge known;
    enum running_part part; // of its last sample; parts.c keeps these two
    struct pending_part pending;
    uint64_t task; // one more than the id of the one that its last sample is of; or 0
    struct thread_files files;
    struct thread_stack stack;
    struct running_request request;
    int64_t asked_program_ns; // the program_seen_ns under which that was opened
    struct snapshot_request snapshot;
    struct last_ask last_ask;
    struct last_stop last_stop;
    int64_t risks_read_ns;
    struct hold_budget holds;
    struct newborns newborns;
    struct sibling sibling;
    struct filter_risk filter_risk;
    struct user_stop user_stop;
    struct share_check shares;
    struct thread_wait wait;
};

void thread_init(struct sampled_thread *thread, struct thread_group *group, pid_t tid);
void thread_deinit(struct sampled_thread *thread);

// Checks afresh that the program is the one that was seen at that time, and can still be read.
bool thread_has_program(struct sampled_thread *thread, int64_t program_seen_ns);
// Reads `thread->stat`, and follows a change of name.
bool thread_read_stat(struct sampled_thread *thread);
// For a thread that has run on since its sample was taken. A new name is not that sample's, so it
// only sets `has_new_name`, until thread_read_stat.
void thread_read_stat_for_next_look(struct sampled_thread *thread);
// Call it with fresh maps and a fresh stat. After an exec it gives the process its new name, but
// leaves the old one to the threads that the exec has ended.
void thread_follow_exec(struct sampled_thread *thread);
// Call it when the maps have shown an exec in the middle of a look. That has changed the thread's
// name, or its process's.
void thread_read_new_names(struct sampled_thread *thread);
// Follows a change in the name that its language has for it. It may read memory, and take a while.
void thread_follow_given_name(struct sampled_thread *thread);
// Tells the observer its name and its process's.
void thread_book_name(struct sampled_thread *thread);
// The same for its process's command line.
void thread_book_command(struct sampled_thread *thread);
// Tells the observer the CPU time that `known` has gained.
void thread_book_cpu(struct sampled_thread *thread);

void thread_observe(struct sampled_thread *thread, struct observation seen);
// Gives the ticks that claim its answer this stack; with NULL they are lost.
void thread_settle_answer(struct sampled_thread *thread, const struct stack *stack);

// Whether /proc fails to show what it waits in.
static inline bool thread_hides_calls(const struct sampled_thread *thread)
{
    return thread->group->program.hides_calls || !thread->group->sampling->has_schedstat_files;
}

// Whether it may be about to execute a setuid program, which being attached would rob of its
// privilege.
bool thread_may_lose_setuid(const struct sampled_thread *thread);

// Adds a note on why pmp may not trace it. False if it has simply gone.
bool thread_explain_refusal(struct sampled_thread *thread);
