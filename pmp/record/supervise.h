// The main thread's loop for a recording that needs no screen: it obeys signals, and hands over
// each period as it ends.
#pragma once

#include "pmp/record/recorder.h"
#include "pmp/record/signals.h"
#include "pmp/trace/job.h"

// Any of the functions may be NULL. Each chunk is the caller's only for the call.
struct supervision {
    struct recorder *recorder;
    struct notes *notes;
    int signal_fd;      // from signals_catch
    int64_t give_up_ns; // 0, or how long to wait for a recording that has no deadline
    int wake_fd;        // unless 0, on_progress is called as soon as it is readable
    struct job *job;    // NULL unless pmp has started a command
    void *context;
    void (*on_period)(void *context, struct chunk *period);
    void (*on_save)(void *context, struct chunk *so_far); // the period in hand, on SIGUSR1
    void (*on_request)(void *context);                    // on SIGUSR1 too
    void (*on_progress)(void *context);                   // at least ten times a second
    bool (*is_done)(void *context);                       // as often
    void (*before_suspending)(void);
};

// Starts the recorder, and returns when it should be finished. `ending` is the signal that asked
// for that, if one did.
MUST_USE struct error *supervise(const struct supervision *how, struct caught_signal *ending);
// Finishes the recorder; meanwhile a second Ctrl-C ends pmp.
void supervise_finish(const struct supervision *how);
// Hands over the periods that have ended: after that, the last.
void supervise_periods(const struct supervision *how);

// Waits for the command that pmp has started, which pmp never kills, and gives its status as
// waitpid does. `ending` is as above. Returns false if a signal says that pmp should leave instead.
// `on_delay` is called once if the wait lasts.
bool supervise_command(struct job *job, int signal_fd, struct caught_signal ending,
                       void (*on_delay)(void *context), void *context, int *status);
