// Reads running threads without a stop, by the snapshots of pmp/trace/perf_timer.h.
//
// For each tick a thread's timer is armed, and fires once the thread has run for 10 us more. That
// takes three interrupts, so a thread that stays on a CPU gets a steady timer instead, and a tick
// then takes the latest snapshot. Only threads that have run lately have a timer. For one
// with short turns it is put off, as in short_turns.h.
//
// A thread that waits for a CPU is 10 us into something else by the time that its timer fires, such
// as a signal's handler. So one that often waits also has its registers kept at each switch.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/base/vec.h"
#include "pmp/sample/busy_streak.h"
#include "pmp/sample/thread_files.h"
#include "pmp/trace/perf_timer.h"

enum presence { PRESENCE_UNKNOWN, PRESENCE_ON_CPU, PRESENCE_OFF_CPU };

// One for each thread. Set the first two members, and leave the rest zero.
struct snapshot_request {
    void *owner;
    pid_t tid;

    bool is_open;            // a snapshot is still to come
    int64_t program_seen_ns; // as in its question
    enum presence presence;  // of the thread, when it was last asked

    size_t deepest; // the client keeps here how much of its stack the thread has been seen to use

    struct perf_timer single, steady, switches;
    struct proc_schedstat schedstat; // when it was last asked
    uint64_t switch_mark;            // of its last snapshot, if that was off a CPU
    struct busy_streak streak;
    bool is_latest;   // its snapshot has been read, and has yet to be handed over
    int64_t delay_ns; // of its single timer, in its CPU time
    uint64_t run_ns_when_armed, asked_tick;
    int64_t maps_read_ns, asked_ns, taken_ns, refused_until_ns;
    unsigned failures, retries; // in a row
};

// What the sampler knows when it finds the thread running.
struct snapshot_question {
    uint64_t tick;
    struct proc_schedstat schedstat;
    int64_t program_seen_ns, maps_read_ns; // an exec changes both, and a new library the second
    bool must_be_fresh;                    // a steady timer's snapshot would be too old
};

// Each request that is opened ends in one call of this, with NULL if no snapshot will come; unless
// it is cancelled. It must not call back, but for snapshots_ask_for_more.
typedef void snapshot_client(struct snapshot_request *request, const struct kernel_snapshot *);

struct snapshots_config {
    int64_t interval_ns;
    bool wants_kernel_frames;
    int wake_signal; // sent to the calling thread when a snapshot has come
    snapshot_client *client;
    struct file_budget *budget;
};

struct snapshots;

// Check perf_rights_refusal first.
struct snapshots *snapshots_create(struct snapshots_config config);
void snapshots_destroy(struct snapshots *snapshots);

// False if it is refused. Otherwise the request is open, or the last snapshot is still the latest,
// and is recent. It calls the client only to end an earlier request.
bool snapshots_ask(struct snapshots *snapshots, struct snapshot_request *request,
                   struct snapshot_question question);
// For a request that was just asked: the registers with which its thread left its CPU, if those are
// to be the answer; or NULL. The second drops them, for a whole snapshot once the thread resumes.
const struct registers *snapshots_off_cpu(const struct snapshots *snapshots,
                                          const struct snapshot_request *request);
void snapshots_await_resuming(struct snapshots *snapshots, struct snapshot_request *request);
// Call it just after asking. Only a snapshot of time on a CPU is put off, and whether a thread that
// is off its CPU counts as queued is not known until then.
void snapshots_note_part(struct snapshots *snapshots, struct snapshot_request *request,
                         enum running_part part);
// Whether its snapshot is meant to come some turns later, as in short_turns.h, and is not overdue.
bool snapshots_is_put_off(const struct snapshots *snapshots,
                          const struct snapshot_request *request);
// Shows the latest snapshot that has come for a request that was just asked, or NULL. It is then
// the one that will be handed over.
const struct kernel_snapshot *snapshots_peek(struct snapshots *snapshots,
                                             struct snapshot_request *request);
// Hands over the snapshots that have come. It makes no system call of its own.
void snapshots_collect(struct snapshots *snapshots);
// Takes back an open request whose ticks have got their stack in another way.
void snapshots_cancel(struct snapshots *snapshots, struct snapshot_request *request);
// Whether the thread of a SNAPSHOT_OFF_CPU has still had no CPU.
bool snapshots_confirm(const struct snapshot_request *request);
// For a snapshot that held too little of the stack, or was not confirmed. If one of full size could
// hold enough, this opens the request again and returns true, but only a few times in a row.
bool snapshots_ask_for_more(struct snapshots *snapshots, struct snapshot_request *request,
                            bool is_in_reach);
// Closes its timers, and ends the request if it is open.
void snapshots_forget(struct snapshots *snapshots, struct snapshot_request *request);

// Call it after each tick, to close the timers that are no longer needed.
void snapshots_finish_tick(struct snapshots *snapshots, uint64_t tick);
