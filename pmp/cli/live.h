// What the commands that watch live processes share.
#pragma once

#include "pmp/cli/options.h"
#include "pmp/sample/recorder.h"

// The processes that -p names, each checked for permission. Fails if there is no -p.
MUST_USE struct error *live_find_targets(const struct options *options, struct notes *notes,
                                         pid_list *pids);
// A recorder's settings from the options that all those commands have. It keeps no times or ids.
struct recorder_config live_config(const struct options *options);

// Blocks the signals that end a watch (INT, TERM, HUP), those that suspend it, and USR1; and
// ignores those of a failed write. Returns a descriptor that delivers the blocked ones.
int live_catch_signals(void);

// Gives those signals their usual effect again.
void live_release_signals(void);

enum live_event {
    LIVE_NOTHING,
    LIVE_OVER,      // the deadline, or the targets' exit
    LIVE_INTERRUPT, // a signal asks pmp to end
    LIVE_SNAPSHOT,  // SIGUSR1
};

struct live_signal {
    int number;
    bool from_terminal; // and so the whole foreground job has had it
};

// Waits for a tenth of a second at most. Carries out Ctrl-Z safely. `signal` is set for
// LIVE_INTERRUPT.
enum live_event live_wait(struct recorder *recorder, int signal_fd, struct live_signal *signal);

// Naming and writing can take any time. Between these two calls, a signal that ends a watch is kept
// for live_next_signal, and one more, a moment after any other, ends pmp at once.
void live_begin_slow_work(void);
void live_end_slow_work(void);

// Waits up to `timeout_ms` for a caught signal; its number is 0 if none came.
struct live_signal live_next_signal(int signal_fd, int timeout_ms);
bool live_signal_suspends(int number);
// Stops pmp as that signal would, and returns when it is continued.
void live_suspend(int number);
