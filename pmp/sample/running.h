// Reading a thread by a ptrace stop: ask for its registers now, and get them later.
//
// A thread answers only once it gets a CPU, and pmp never waits long for one thread. There are two
// ways, stop.h and stop_all.h. Every call must come from one thread of pmp, between `begin` and
// `end`.
#pragma once

#include "pmp/trace/stop_signal.h"
#include "pmp/trace/tracer.h"

#include <signal.h>
#include <stdatomic.h>

// How to stop a thread outside any system call.
struct user_mode_stop {
    // One that it ignores and does not block. A perf timer stops it with that when it has run for
    // `delay_ns`, and is in its own code.
    int signal;
    bool is_expected; // its runtime sends it that too, and one of those may have merged with pmp's
    int64_t delay_ns;
    uint64_t break_addr; // unless 0, it is also stopped as soon as it gets there
    unsigned passes;     // having gone past so many times
};

// It is interrupted wherever it is.
#define ANY_MODE ((struct user_mode_stop){0})

// One for each thread, for as long as it is sampled.
struct running_request {
    void *owner;
    pid_t pid, tid;
    int cpu; // on which it last ran
    struct user_mode_stop user_mode;
    struct syscall last_wait; // in which a look has found it

    // The reader sets these.
    bool is_open;
    int64_t asked_ns;
    size_t index;
    struct stop_signal stop_signal;
};

struct running_answer {
    struct stopped_thread stopped;
    bool is_together;           // all the threads that were asked are held at this instant
    bool is_group_stop;         // job control has stopped its process
    bool has_left_watched_call; // it is at its breakpoint, and was in that call when this was set
    bool has_missed_signal;     // that was sent, and something else has stopped it
};

enum no_answer {
    NO_ANSWER_ENDED, // the thread has exited, or an exec has taken it away
    NO_ANSWER_REFUSED,
    NO_ANSWER_GIVEN_UP,
};

// Each request that is opened ends in one call of `answered` or of `failed`. These must not call
// the reader.
struct running_client {
    // The thread is in a ptrace stop during this call, and the client copies or walks its stack
    // then. Returns since when it has been held up by pmp.
    int64_t (*answered)(struct running_request *request, const struct running_answer *answer);
    // Follows `answered` once the thread runs again.
    void (*released)(struct running_request *request, int64_t held_since_ns, int64_t released_ns);
    void (*failed)(struct running_request *request, enum no_answer why);
};

// Blocked in all of pmp's threads. Sent to the reader's, it ends a sleep.
enum { RUNNING_WAKE_SIGNAL = SIGURG };

struct punctuality;

struct running_reader {
    // It tells `punctuality` of each sleep.
    void (*begin)(struct running_reader *, struct punctuality *punctuality);
    // What is still open is given up only when the calling thread exits.
    void (*end)(struct running_reader *);
    void (*destroy)(struct running_reader *);

    // Opens a request that is not open.
    void (*ask)(struct running_reader *, struct running_request *);
    // Takes the answer at once, if it comes within microseconds.
    void (*await_briefly)(struct running_reader *, struct running_request *);
    // Says that each thread of a process has had its look on this tick.
    void (*finish_process)(struct running_reader *);
    // Takes the answers that have come.
    void (*collect)(struct running_reader *);
    // Returns when an answer may have come, on RUNNING_WAKE_SIGNAL, or when the time has passed.
    void (*sleep)(struct running_reader *, int64_t duration_ns);

    // For an open request: interrupts its thread wherever it is, or fails it if that can no longer
    // answer; and fails it in any case.
    void (*check)(struct running_reader *, struct running_request *);
    void (*withdraw)(struct running_reader *, struct running_request *, enum no_answer why);
    // For one that is open in user mode: follows a change of its `break_addr`.
    void (*move_breakpoint)(struct running_request *);

    int64_t run_ns_at_sleep; // the calling thread's CPU time when it last went to sleep

    // When the reader last saw to the threads that it may be holding up; 0 while there are none.
    // Any thread may read it.
    _Atomic int64_t attentive_ns;
};
