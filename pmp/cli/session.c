#include "pmp/cli/session.h"

#include "collapse/analysis/stalls.h"
#include "pmp/cli/attach.h"
#include "pmp/cli/command.h"
#include "pmp/cli/print.h"
#include "pmp/proc/find.h"
#include "pmp/trace/launch.h"
#include "pmp/trace/refusal.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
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
    return NULL;
}

static struct error *prepare(struct session *session, struct session_client client)
{
    const struct options *options = session->options;
    struct runner_config commands = {options->on_file, options->health_check,
                                     options->over_ns ?: DEFAULT_OVER_NS};
    TRY(runner_create(commands, &session->runner));
    if (options->selection.drops_commands || !session->command.len) {
        text_clear(&session->command);
        text_printf(&session->command, "%s", session->name);
    }
    return client.prepare(client.context, session);
}

static void close_recording(struct session *session, struct session_client client)
{
    client.close(client.context);
    recorder_destroy(session->recorder);
    session->recorder = NULL;
}

struct error *session_supervise(struct session *session, struct supervision *how)
{
    how->recorder = session->recorder;
    how->notes = session->notes;
    how->signal_fd = session->signal_fd;
    how->job = session->job.command ? &session->job : NULL;
    how->before_suspending = print_progress_clear;
    TRY(supervise(how, &session->ending));
    if (!how->job && !session->options->quiet && recorder_targets_are_gone(session->recorder))
        print_message("the process has exited");
    supervise_finish(how);
    return NULL;
}

static void await_runner(struct session *session)
{
    enum { STEP_MS = 50, STEPS_IN_SILENCE = 20 };
    for (int steps = 0; !runner_finish(session->runner, STEP_MS, session->notes); steps++) {
        if (steps == STEPS_IN_SILENCE && !session->options->quiet)
            print_message("waiting for --exec; Ctrl-C leaves it running");
        // timeout(1) and sudo can deliver the signal that has ended the recording twice.
        if (signals_next(session->signal_fd, 0).meaning == SIGNAL_ENDS &&
            steps >= STEPS_IN_SILENCE / 2)
            return;
    }
}

// The first process of a server often only waits for its workers.
static void note_other_children(const struct session *session, const pid_list *pids)
{
    const struct options *options = session->options;
    if (options->children || options->no_children || options->quiet)
        return;
    size_t count = find_count_other_children(pids);
    if (count)
        notes_add(session->notes, "%zu child process%s left out; --children samples %s too", count,
                  count > 1 ? "es are" : " is", count > 1 ? "them" : "it");
}

static struct error *record_processes(struct session *session, struct session_client client,
                                      int *status)
{
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(attach_find_targets(session->options, session->notes, &pids));
    struct proc_stat stat = {.name = "process"};
    session->pid = pids.data[0];
    proc_read_stat(session->pid, &stat);
    memcpy(session->name, stat.name, PROC_NAME_SIZE);
    note_other_children(session, &pids);
    proc_read_command(session->pid, &session->command);
    TRY(prepare(session, client));
    session->signal_fd = signals_catch();
    TRY(client.record(client.context, session, &pids, attach_config(session->options), status));
    close_recording(session, client);
    await_runner(session);
    return NULL;
}

static void say_why_pmp_waits(void *pid)
{
    print_message("the recording is over; waiting for the command (pid %d)", *(pid_t *)pid);
}

// The shell sees only pmp, so pmp says what the shell would have said of the command.
static int pass_on_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    CLEANUP(free_ptr) char *outcome = wait_status_words(wait_status);
    if (number != SIGINT && number != SIGPIPE)
        print_message("the command %s", outcome);
    // A shell ends a loop or a script only if the key has killed its child.
    return number == SIGINT || number == SIGQUIT ? -number : EXIT_SIGNALLED + number;
}

// Closes the recording, and gives the command's status unless pmp leaves it running.
static void await_command(struct session *session, struct session_client client, int *status)
{
    pid_t pid = session->job.command;
    bool must_leave = recorder_may_hold_threads(session->recorder);
    close_recording(session, client);
    // Whoever reads the profile from a pipe must not have to wait for the command.
    if (session->uses_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    int wait_status;
    if (must_leave ||
        !supervise_command(&session->job, session->signal_fd, session->ending,
                           session->options->quiet ? NULL : say_why_pmp_waits, &pid, &wait_status))
        print_message("the command (pid %d) is left running", pid);
    else
        *status = pass_on_status(wait_status);
    if (!must_leave)
        await_runner(session);
}

static struct error *record_command_line(struct session *session, struct session_client client,
                                         int *status)
{
    const struct options *options = session->options;
    TRY(proc_check());
    TRY(refusal_check_own(options->stops != STOPS_NEVER));
    snprintf(session->name, PROC_NAME_SIZE, "%s", path_basename(options->operands.data[0]));
    session->pid = getpid();
    CLEANUP(vec_deinit) VEC(char *) argv = {0};
    vec_each(word, &options->operands) {
        text_printf(&session->command, "%s%s", argv.len ? " " : "", *word);
        vec_push(&argv, (char *)*word);
    }
    vec_push(&argv, NULL);
    TRY(prepare(session, client));
    sampler_prepare(options->stops);
    CLEANUP(vec_deinit) pid_list inherited_children = {0};
    launch_list_children(&inherited_children);

    struct inheritance inheritance;
    inheritance_save(&inheritance);
    session->signal_fd = signals_catch();
    pid_t pid;
    struct error *err = launch(argv.data, &inheritance, session->uses_stdout, &pid);
    if (err) {
        *status = err->code == ENOENT ? 127 : 126;
        return err;
    }
    session->job.command = pid;
    signals_share_with(pid, session->signal_fd);
    struct recorder_config config = attach_config(options);
    config.sampler.inherited_children = &inherited_children;
    config.sampler.children |= !options->no_children;
    int own_status = EXIT_FAILED;
    err = client.record(client.context, session, &(pid_list){&pid, 1, 1}, config, &own_status);
    await_command(session, client, status);
    *status = own_status ?: *status;
    return err;
}

struct error *session_run(const struct options *options, struct notes *notes,
                          struct session_client client, int *status)
{
    TRY(check_usage(options));
    struct session session = {options, notes, .signal_fd = -1};
    struct error *err =
        (options->targets.len ? record_processes : record_command_line)(&session, client, status);
    close_recording(&session, client);
    runner_destroy(session.runner);
    close_fd(&session.signal_fd);
    text_deinit(&session.command);
    return err;
}
