// The signals that pmp gets while it records: it must never die, or be suspended, with a thread
// held or a recording unwritten.
#pragma once

#include <stdbool.h>

// Blocks the signals that end a recording (INT, TERM, HUP), those that suspend it, and USR1; and
// ignores those of a failed write. Returns a descriptor that delivers the blocked ones.
int signals_catch(void);
// Gives those signals their usual effect again.
void signals_release(void);

struct caught_signal {
    enum signal_meaning {
        SIGNAL_NONE,
        SIGNAL_ENDS,
        SIGNAL_SUSPENDS,
        SIGNAL_SAVES, // asks for the profile so far
    } meaning;
    int number;
    bool from_terminal; // and so the whole foreground job has had it
};

// Waits up to `timeout_ms` for a caught signal.
struct caught_signal signals_next(int signal_fd, int timeout_ms);
// Stops pmp as that signal would, and returns when it is continued.
void signals_suspend(struct caught_signal signal);

// Naming and writing can take any time. Between these two calls, a signal that ends a recording is
// kept for signals_next, and one more, a moment after any other, ends pmp at once.
void signals_begin_slow_work(void);
void signals_end_slow_work(void);
