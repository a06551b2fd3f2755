// Decides how one thread is sampled: from what is known of it and what has just been read, to what
// is known then and what to do. These functions have no effects. docs/architecture.md draws the
// phases, and look.c and answer.c carry the decisions out.
#pragma once

#include "pmp/sample/restarted_transfer.h"
#include "pmp/sample/restarted_wait.h"
#include "pmp/sample/stack_print.h"
#include "pmp/sample/stops.h"
#include "pmp/trace/stop_effect.h"

// What the thread's last sample is worth now. A thread's schedstat changes whenever it gets a CPU,
// so for as long as that stands still, so does its stack.
enum thread_phase {
    PHASE_UNSEEN,        // it has no sample: it is new, or dead
    PHASE_UNPROVEN,      // the sample says nothing of the next tick
    PHASE_BLOCKED,       // read where it waits, and true until its schedstat moves
    PHASE_QUEUED,        // taken while it waited for a CPU, and true until then too
    PHASE_ASKED,         // its registers have been asked for, and have yet to come
    PHASE_ASKED_BLOCKED, // that, and meanwhile it has been read where it waits
};

// Where a stop has held a running thread. All zeros once a look has found it elsewhere.
struct held_place {
    uint64_t sp, pc;
    uint64_t times_scheduled; // while it was held
};

// What the sampler knows of a thread. Only this file and after_stop.h make one; all zeros is a new
// one.
struct knowledge {
    enum thread_phase phase;
    enum thread_state state;         // of its last sample
    enum thread_state blocked_state; // of its last wait
    bool has_stack;                // the last sample has one or awaits one; a filtered one has not
    struct proc_syscall call;      // what the last look found
    struct proc_syscall last_wait; // and the last that found it blocked
    bool has_schedstat;
    struct proc_schedstat schedstat, schedstat_when_asked;
    struct held_place held;
    struct restarted_wait restarted;
    struct restarted_transfer restarted_transfer;
    uint64_t io_count;     // unless 0: its last sample is of a transfer, and true while this stands
    bool is_disturbed;     // a stop has changed what one of its calls returned
    bool awaits_user_mode; // it has been asked to stop only there, and so may block first
    uint64_t switches;     // voluntary ones, before its last stop; only where calls are hidden
    // What its last stop found, while that is its sample; the print, if a timeout started again.
    struct proc_syscall stopped_wait;
    struct stack_print stack_print;
};

// The things that can be read of a thread, each at a price.
enum reading {
    READ_CALL,      // its syscall file: running, or the call that it waits in and where
    READ_SCHEDSTAT, // whether it has run
    READ_STAT,      // its state, name and flags
    READ_SURVEY,    // its stat, and a check of its program and of any request that is open
    READ_WAIT,      // the real call behind a restart_syscall, and whether a stop would be harmless
    READ_SWITCHES,  // how often it has gone to sleep
    READ_REFUSAL,   // why its syscall file is forbidden
    READ_SNAPSHOT,  // asks the kernel for one, and fails if that is refused
    READ_IO_COUNT,  // how many of its reads and writes have returned
    READ_RISKS,     // whether it is a bad moment to attach
    READ_STACK_PRINT, // whether its stack has changed since its last stop
    READING_COUNT,
};

enum refusal_cause {
    REFUSED_WHILE_EXITING,
    REFUSED_MEMORY_TOO,
    REFUSED_BRIEFLY,
    REFUSED_CALLS_ONLY, // `hides_calls` is then set
};

// All that a decision goes by on one tick.
struct evidence {
    // Known without reading anything.
    int64_t now_ns;
    unsigned wanted_states; // a bit for each in which its stack is wanted
    enum stops stops;
    bool has_snapshots;
    bool has_schedstat_files; // this kernel has them
    bool hides_calls;         // /proc does not show where this process's threads wait
    bool is_young;            // its process may exec, load libraries or exit at any moment
    bool has_new_name;        // by a stat that was read after its last sample, or by an exec
    bool is_32_bit;
    bool may_be_queued;     // it could be woken, and then wait for a CPU for long enough to matter
    bool stop_risks_setuid; // its process is newly forked, and pmp has no CAP_SYS_PTRACE

    // The readings of this tick. `turn` counts from 1 in the order made, and is 0 before.
    unsigned turns;
    struct {
        unsigned turn;
        bool has_failed;
    } made[READING_COUNT];
    struct proc_syscall call;
    bool call_is_forbidden;
    struct proc_schedstat schedstat;
    const struct proc_stat *stat; // from an earlier tick, until it is read on this one
    long real_call;
    bool stop_is_harmless;
    uint64_t switches; // 0 if unknown
    enum refusal_cause refusal;
    uint64_t io_count;
    bool is_risky;
    struct stack_print stack_print;
};

// Call it with each reading, once its result is in place.
void evidence_note_reading(struct evidence *seen, enum reading reading, bool is_good);
// Whether a reading of schedstat has shown the thread to have had a CPU.
bool thread_has_run(const struct knowledge *known, const struct evidence *seen);

enum action {
    ACTION_READ,          // make `reading`, and decide again; nothing else has changed
    ACTION_REPEAT,        // the last stack stands, perhaps in another state
    ACTION_READ_BLOCKED,  // read its stack where it waits
    ACTION_TAKE_SNAPSHOT, // its stack comes from the snapshot that has been asked for
    ACTION_TAKE_RUNNING,  // stop it for its registers, as for a running thread
    ACTION_SKIP,          // count the tick without a stack of its own, for `skip`
};

enum skip {
    SKIP_FILTERED,
    SKIP_EXITED,
    SKIP_UNREADABLE,    // lost
    SKIP_32_BIT,        // lost
    SKIP_MISSED,        // a truncated sample: it is starting or exiting
    SKIP_SPARED,        // a marked sample: it needs a stop, which could harm it or is not allowed
    SKIP_KERNEL_WORKER, // a whole sample, since it has no stack of the program's
};

struct decision {
    enum action action;
    enum reading reading;
    enum skip skip;
    struct knowledge next;
};

struct decision thread_decide(const struct knowledge *known, const struct evidence *seen);

// What came of ACTION_READ_BLOCKED.
struct blocked_evidence {
    bool is_confirmed;    // the thread did not move while its stack was read
    bool stop_would_help; // only a stop can complete the stack, and it would do no harm
    struct proc_schedstat schedstat;
    uint64_t io_count; // if it waits in a transfer that a stop would cut short; otherwise 0
};

// ACTION_TAKE_RUNNING, or ACTION_REPEAT if the stack that was read is to stand.
struct decision thread_after_blocked_read(const struct knowledge *known,
                                          struct blocked_evidence seen);

// For a thread whose snapshot did not hold its whole stack. ACTION_TAKE_RUNNING if it is to be
// stopped where it runs its own code; ACTION_REPEAT if the part that the snapshot held is to stand.
struct decision thread_after_short_snapshot(const struct knowledge *known, enum stops stops);

// For a request that was refused, or whose thread has ended, or that pmp has given up.
// ACTION_READ_BLOCKED if the thread can be read where it waits instead; otherwise ACTION_REPEAT.
struct decision thread_after_no_answer(const struct knowledge *known, bool is_refused);

// Whether --stops allows it, given what earlier stops have done.
bool thread_may_be_stopped(const struct knowledge *known, enum stops stops);
// Whether its last sample is of a wait, and true until its schedstat moves.
bool thread_is_proven_blocked(const struct knowledge *known);
// Whether it was off every CPU at its last reading of schedstat.
bool thread_was_seen_off_cpu(const struct knowledge *known);
// For a thread that is proven blocked, and whose stat has been read outside a look. Freezing or
// renaming it changes its sample without waking it; it is then no longer proven.
struct knowledge thread_after_stat(const struct knowledge *known, const struct proc_stat *stat,
                                   unsigned wanted_states);
// Its last stack is never repeated.
struct knowledge thread_after_exec(const struct knowledge *known);
