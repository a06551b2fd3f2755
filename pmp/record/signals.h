// The signals that pmp gets while it records: it must never die, or be suspended, with a thread
// held or a recording unwritten.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Blocks the signals that end a recording (INT, QUIT, TERM, HUP), those that suspend it, and USR1;
// and ignores those of a failed write. Returns a descriptor that delivers the blocked ones.
int signals_catch(void);
// Says that the terminal's signals are meant for a command that pmp has started: Ctrl-\ then means
// nothing to pmp. SIGCONT is delivered too.
void signals_share_with(pid_t command, int signal_fd);
// Gives those signals their usual effect again, except SIGXFSZ.
void signals_release(void);

struct caught_signal {
    enum signal_meaning {
        SIGNAL_NONE,
        SIGNAL_ENDS,
        SIGNAL_SUSPENDS,
        SIGNAL_CONTINUES,
        SIGNAL_SAVES, // asks for the profile so far
    } meaning;
    int number;
    bool from_terminal;   // and so the whole foreground job has had it
    bool reached_command; // from the terminal, and a started command has had it too
};

// Waits up to `timeout_ms` for a caught signal.
struct caught_signal signals_next(int signal_fd, int timeout_ms);
// Stops pmp as that signal would, and returns when it is continued.
void signals_suspend(struct caught_signal signal);
// The same for the signal that has stopped the command, even if pmp was told to ignore it.
void signals_suspend_like_command(int number);
// Ends pmp by that signal, without a core. Returns only in the first process of a pid namespace.
void signals_die_of(int number);

// Naming and writing can take any time. Between these two calls, a signal that ends a recording is
// kept for signals_next, and one more, a moment after any other, ends pmp at once.
void signals_begin_slow_work(void);
void signals_end_slow_work(void);
