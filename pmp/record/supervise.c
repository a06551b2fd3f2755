#include "pmp/record/supervise.h"

#include "pmp/trace/reaper.h"

#include <poll.h>

void supervise_periods(const struct supervision *how)
{
    while (how->on_period && recorder_collect(how->recorder).ends_period) {
        signals_begin_slow_work();
        CLEANUP(chunk_destroy_at_exit)
        struct chunk *period = recorder_name_recent(how->recorder, WHOLE_WINDOW);
        recorder_forget(how->recorder);
        how->on_period(how->context, period);
        signals_end_slow_work();
    }
}

static void save_so_far(const struct supervision *how)
{
    recorder_cut(how->recorder);
    supervise_periods(how);
    CLEANUP(chunk_destroy_at_exit)
    struct chunk *so_far = recorder_name_recent(how->recorder, WHOLE_WINDOW);
    if (so_far->end_ns)
        how->on_save(how->context, so_far);
}

// A command may ignore the terminal's Ctrl-Z, or restore its screen first, so pmp only takes note
// of that signal, and stops when the command does.
static bool must_suspend(struct job *job, struct caught_signal signal)
{
    bool suspends = signal.meaning == SIGNAL_SUSPENDS;
    if (!job)
        return suspends;
    if (signal.meaning == SIGNAL_CONTINUES)
        job->is_asked_to_stop = false;
    job->is_asked_to_stop |= suspends && signal.reached_command;
    return (suspends && !signal.reached_command) || job_stop_signal(job);
}

// No thread may be attached.
static void suspend_now(struct job *job, struct caught_signal signal)
{
    int stop_signal = job ? job_take_stop_signal(job) : 0;
    if (stop_signal) {
        signals_suspend_like_command(stop_signal);
        job_continue(job);
    } else if (signal.meaning == SIGNAL_SUSPENDS && !signal.reached_command) {
        signals_suspend(signal);
    }
}

// A suspended tracer would keep any thread that it holds stopped. False if sampling cannot go on.
static bool suspend(const struct supervision *how, struct caught_signal signal)
{
    if (!recorder_pause(how->recorder))
        return false;
    if (how->before_suspending)
        how->before_suspending();
    suspend_now(how->job, signal);
    CLEANUP(error_destroy_at_exit) struct error *err = recorder_resume(how->recorder);
    if (err)
        notes_add(how->notes, "%s", err->message);
    return !err;
}

static struct caught_signal wait_for_anything(const struct supervision *how)
{
    enum { TIMEOUT_MS = 100 };
    struct pollfd sources[] = {{how->signal_fd, POLLIN, 0},
                               {recorder_event_fd(how->recorder), POLLIN, 0},
                               {how->wake_fd ?: -1, POLLIN, 0}};
    poll(sources, ARRAY_LEN(sources), TIMEOUT_MS);
    return signals_next(how->signal_fd, 0);
}

struct error *supervise(const struct supervision *how, struct caught_signal *ending)
{
    *ending = (struct caught_signal){.meaning = SIGNAL_NONE};
    TRY(recorder_resume(how->recorder));
    for (;;) {
        struct caught_signal signal = wait_for_anything(how);
        if (signal.meaning == SIGNAL_ENDS) {
            *ending = signal;
            return NULL;
        }
        if (signal.meaning == SIGNAL_SAVES && how->on_save)
            save_so_far(how);
        if (signal.meaning == SIGNAL_SAVES && how->on_request)
            how->on_request(how->context);
        if ((must_suspend(how->job, signal) && !suspend(how, signal)) ||
            recorder_is_over(how->recorder) || (how->is_done && how->is_done(how->context)) ||
            (how->give_up_ns && recorder_elapsed_ns(how->recorder) > how->give_up_ns))
            return NULL;
        supervise_periods(how);
        if (how->on_progress)
            how->on_progress(how->context);
    }
}

void supervise_finish(const struct supervision *how)
{
    // A tick of very many threads can take seconds.
    signals_begin_slow_work();
    recorder_finish(how->recorder);
    signals_end_slow_work();
}

// A signal from the terminal has reached the command too, so pmp waits to see what it makes of
// that; one sent to pmp alone means that pmp should leave.
bool supervise_command(struct job *job, int signal_fd, struct caught_signal ending,
                       void (*on_delay)(void *context), void *context, int *status)
{
    enum { STEP_MS = 10, STEPS_BEFORE_LEAVING = 100 };
    struct caught_signal signal = ending;
    for (int steps = 0, leaving = -1; reaper_collect(), !reaper_command_status(status); steps++) {
        if (must_suspend(job, signal))
            suspend_now(job, signal);
        if (signal.meaning == SIGNAL_ENDS && !signal.from_terminal && leaving < 0)
            leaving = steps + STEPS_BEFORE_LEAVING;
        if (steps == leaving)
            return false;
        if (steps == STEPS_BEFORE_LEAVING / 2 && leaving < 0 && on_delay)
            on_delay(context);
        signal = signals_next(signal_fd, STEP_MS);
    }
    return true;
}
