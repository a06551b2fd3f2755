#include "collapse/base/clock.h"
#include "pmp/cli/command.h"
#include "pmp/cli/live.h"
#include "pmp/cli/print.h"
#include "pmp/cli/session.h"
#include "pmp/trace/launch.h"
#include "pmp/trace/reaper.h"
#include "pmp/trace/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static struct error *check_usage(const struct options *options)
{
    if (!options->targets.len && !options->operands.len)
        return error_usage("nothing to record: give -p PID, or -- COMMAND; see pmp --help");
    if (options->targets.len && options->operands.len)
        return error_usage("unexpected '%s': give either -p PID or a command; several pids are "
                           "written -p 1,2",
                           options->operands.data[0]);
    if (options->duration_ns == 0)
        return error_usage("-d must be above 0; for a single look there is pmp dump -d 0");
    if (options->children && options->no_children)
        return error_usage("--children and --no-children contradict each other");
    if (options->every_ns && (!options->outputs.len || options->open))
        return error_usage("--every needs -o with %%t in the name, and cannot go with --open");
    vec_each(name, &options->outputs)
        if (options->every_ns && !strstr(*name, "%t"))
            return error_usage("--every needs %%t in the name, or each period would replace %s",
                               *name);
    return NULL;
}

static void show_progress(struct session *session)
{
    struct progress progress = recorder_progress(session->recorder);
    char deadline[32] = "";
    if (session->options->duration_ns > 0)
        snprintf(deadline, sizeof(deadline), " of %g", (double)session->options->duration_ns / 1e9);
    print_progress("%" PRId64 "%s s, %" PRIu64 " samples from %" PRIu64 " thread%s; Ctrl-C ends it",
                   recorder_elapsed_ns(session->recorder) / NS_PER_S, deadline, progress.samples,
                   progress.threads, plural(progress.threads));
}

// Returns the signal that ended the recording, if one did.
static struct live_signal supervise(struct session *session, int signal_fd)
{
    // A started command has the terminal to itself.
    const struct options *options = session->options;
    bool shows_progress = !options->quiet && !options->operands.len && isatty(STDERR_FILENO);
    for (;;) {
        struct live_signal signal;
        switch (live_wait(session->recorder, signal_fd, &signal)) {
        case LIVE_OVER:
            return (struct live_signal){0};
        case LIVE_INTERRUPT:
            return signal;
        case LIVE_SNAPSHOT:
            session_snapshot(session);
            break;
        case LIVE_NOTHING:
            break;
        }
        session_collect(session);
        print_notes(session->notes);
        if (shows_progress)
            show_progress(session);
    }
}

// `earlier_children` is NULL unless pmp has started the one process.
static struct error *record(struct session *session, const pid_list *pids,
                            const pid_list *earlier_children, int signal_fd,
                            struct live_signal *signal)
{
    const struct options *options = session->options;
    struct recorder_config config = live_config(options);
    config.period_ns = options->every_ns;
    config.stop_all = options->stop_all;
    pid_t command_pid = config.command_pid = earlier_children ? pids->data[0] : 0;
    config.earlier_children = earlier_children;
    config.children |= command_pid && !options->no_children;
    session_configure(session, &config);
    session_start(session, recorder_create(config, pids, session->notes));
    TRY(recorder_resume(session->recorder));
    *signal = supervise(session, signal_fd);
    if (!command_pid && !options->quiet && recorder_targets_are_gone(session->recorder))
        print_message("the process has exited");
    return NULL;
}

static void suggest_open(const struct session *session)
{
    const struct options *options = session->options;
    print_notes(session->notes);
    if (!options->quiet && !options->outputs.len && !options->open && isatty(STDOUT_FILENO))
        print_message("folded stacks will be printed here; add --open for a flame graph instead");
}

static struct error *record_processes(const struct options *options, struct notes *notes,
                                      int *status)
{
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(live_find_targets(options, notes, &pids));
    struct proc_stat stat = {.name = "process"};
    proc_read_stat(pids.data[0], &stat);
    CLEANUP(session_deinit) struct session session;
    TRY(session_init(&session, options, notes, stat.name, pids.data[0]));
    if (!proc_read_command(pids.data[0], &session.command))
        text_printf(&session.command, "%s", stat.name);

    CLEANUP(close_fd) int signal_fd = live_catch_signals();
    suggest_open(&session);
    struct live_signal signal;
    TRY(record(&session, &pids, NULL, signal_fd, &signal));
    *status = session_finish(&session) ? 0 : EXIT_FAILED;
    return NULL;
}

// pmp never kills the command. A signal from the terminal has reached it too, so pmp waits to see
// what it makes of that; one sent to pmp alone means that pmp should leave.
static void await_command(pid_t pid, int signal_fd, struct live_signal signal, bool is_quiet,
                          int *status)
{
    enum { STEP_MS = 10, STEPS_BEFORE_LEAVING = 100 };
    for (int steps = 0, leaving = -1; reaper_collect(), !reaper_command_status(status); steps++) {
        if (live_signal_suspends(signal.number))
            live_suspend(signal.number);
        else if (signal.number && signal.number != SIGUSR1 && !signal.from_terminal && leaving < 0)
            leaving = steps + STEPS_BEFORE_LEAVING;
        if (steps == leaving) {
            print_message("the command (pid %d) is left running", pid);
            return;
        }
        if (steps == STEPS_BEFORE_LEAVING / 2 && leaving < 0 && !is_quiet)
            print_message("the profile is written; waiting for the command (pid %d)", pid);
        signal = live_next_signal(signal_fd, STEP_MS);
    }
}

static struct error *record_command_line(const struct options *options, struct notes *notes,
                                         int *status)
{
    TRY(proc_check());
    TRY(refusal_check_own());
    CLEANUP(vec_deinit) pid_list earlier_children = {0};
    launch_list_children(&earlier_children);
    CLEANUP(session_deinit) struct session session;
    TRY(session_init(&session, options, notes, path_basename(options->operands.data[0]), getpid()));
    CLEANUP(vec_deinit) VEC(char *) argv = {0};
    vec_each(word, &options->operands) {
        text_printf(&session.command, "%s%s", argv.len ? " " : "", *word);
        vec_push(&argv, (char *)*word);
    }
    vec_push(&argv, NULL);

    struct inheritance inheritance;
    inheritance_save(&inheritance);
    CLEANUP(close_fd) int signal_fd = live_catch_signals();
    suggest_open(&session);
    pid_t pid;
    struct error *err = launch(argv.data, &inheritance, session_writes_to_stdout(&session), &pid);
    if (err) {
        *status = err->code == ENOENT ? 127 : 126;
        return err;
    }
    struct live_signal signal = {0};
    err = record(&session, &(pid_list){&pid, 1, 1}, &earlier_children, signal_fd, &signal);
    bool is_written = !err && session_finish(&session);
    // Whoever reads the profile from a pipe must not have to wait for the command.
    bool gives_up_stdout = session_writes_to_stdout(&session);
    bool must_leave = recorder_may_hold_threads(session.recorder);
    session_deinit(&session);
    if (gives_up_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (must_leave)
        print_message("the command (pid %d) is left running", pid);
    else
        await_command(pid, signal_fd, signal, options->quiet, status);
    if (!is_written)
        *status = EXIT_FAILED;
    return err;
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    TRY(check_usage(options));
    return options->targets.len ? record_processes(options, notes, status)
                                : record_command_line(options, notes, status);
}

const struct command record_command = {
    .name = "record",
    .bit = FOR_RECORD,
    .summary = "record a running process, or start a command and record it",
    .usage = "[OPTIONS] -p PID | [--] COMMAND...",
    .examples = "  pmp -p 812 -d 30 > out.folded            for flamegraph.pl or speedscope\n"
                "  pmp -p nginx --state running --open      where the CPU goes, in the browser\n"
                "  pmp -o run.html -- make -j8              a command and all that it starts\n",
    .run = run,
};
