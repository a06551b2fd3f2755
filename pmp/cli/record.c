#include "collapse/base/clock.h"
#include "pmp/cli/attach.h"
#include "pmp/cli/command.h"
#include "pmp/cli/print.h"
#include "pmp/cli/recording_files.h"
#include "pmp/record/supervise.h"
#include "pmp/trace/launch.h"
#include "pmp/trace/refusal.h"

#include <errno.h>
#include <inttypes.h>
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
    if (options->every_ns && (!options->outputs.len || options->open))
        return error_usage("--every needs -o with %%t in the name, and cannot go with --open");
    vec_each(name, &options->outputs)
        if (options->every_ns && !strstr(*name, "%t"))
            return error_usage("--every needs %%t in the name, or each period would replace %s",
                               *name);
    return NULL;
}

struct recording {
    struct recording_files files;
    struct recorder *recorder;
    int signal_fd;
    struct job job; // if pmp has started a command
    bool shows_progress;
    struct caught_signal ending;
};

static void recording_deinit(struct recording *recording)
{
    recording_files_deinit(&recording->files);
    recorder_destroy(recording->recorder);
    recording->recorder = NULL;
}

static void write_period(void *context, struct chunk *period)
{
    recording_files_write_period(&((struct recording *)context)->files, period);
}

static void write_so_far(void *context, struct chunk *so_far)
{
    recording_files_write_so_far(&((struct recording *)context)->files, so_far);
}

static void show_progress(void *context)
{
    const struct recording *recording = context;
    print_notes(recording->files.notes);
    if (!recording->shows_progress)
        return;
    int64_t duration_ns = recording->files.options->duration_ns;
    struct progress progress = recorder_progress(recording->recorder);
    char deadline[32] = "";
    if (duration_ns > 0)
        snprintf(deadline, sizeof(deadline), " of %g", (double)duration_ns / 1e9);
    print_progress("%" PRId64 "%s s, %" PRIu64 " samples from %" PRIu64 " %s%s; Ctrl-C ends it",
                   recorder_elapsed_ns(recording->recorder) / NS_PER_S, deadline, progress.samples,
                   progress.threads, recording->files.options->tasks ? "task" : "thread",
                   plural(progress.threads));
}

// `inherited_children` is NULL unless pmp has started the one process.
static struct error *record(struct recording *recording, const pid_list *pids,
                            const pid_list *inherited_children, int *status)
{
    const struct options *options = recording->files.options;
    struct recorder_config config = attach_config(options);
    config.schedule.period_ns = options->every_ns;
    config.sampler.inherited_children = inherited_children;
    config.sampler.children |= inherited_children && !options->no_children;
    recording_files_configure(&recording->files, &config);
    recording->recorder = recorder_create(config, pids, recording->files.notes);
    // A started command has the terminal to itself.
    recording->shows_progress = !options->quiet && !inherited_children && isatty(STDERR_FILENO);

    struct supervision how = {
        .recorder = recording->recorder,
        .notes = recording->files.notes,
        .signal_fd = recording->signal_fd,
        .job = inherited_children ? &recording->job : NULL,
        .context = recording,
        .on_period = write_period,
        .on_save = write_so_far,
        .on_progress = show_progress,
        .before_suspending = print_progress_clear,
    };
    TRY(supervise(&how, &recording->ending));
    if (!inherited_children && !options->quiet && recorder_targets_are_gone(recording->recorder))
        print_message("the process has exited");
    supervise_finish(&how);
    if (!options->quiet)
        print_progress("naming frames...");
    supervise_periods(&how);
    *status = recording_files_finish(&recording->files) ? 0 : EXIT_FAILED;
    return NULL;
}

static void suggest_open(const struct options *options, struct notes *notes)
{
    print_notes(notes);
    if (!options->quiet && !options->outputs.len && !options->open && isatty(STDOUT_FILENO))
        print_message("folded stacks will be printed here; add --open for a flame graph instead");
}

static struct error *record_processes(const struct options *options, struct notes *notes,
                                      int *status)
{
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(attach_find_targets(options, notes, &pids));
    struct proc_stat stat = {.name = "process"};
    proc_read_stat(pids.data[0], &stat);
    CLEANUP(recording_deinit) struct recording recording = {0};
    TRY(recording_files_init(&recording.files, options, notes, stat.name, pids.data[0]));
    if (!proc_read_command(pids.data[0], &recording.files.command))
        text_printf(&recording.files.command, "%s", stat.name);

    CLEANUP(close_fd) int signal_fd = signals_catch();
    recording.signal_fd = signal_fd;
    suggest_open(options, notes);
    return record(&recording, &pids, NULL, status);
}

static void say_why_pmp_waits(void *pid)
{
    print_message("the profile is written; waiting for the command (pid %d)", *(pid_t *)pid);
}

// The shell sees only pmp, so pmp says what the shell would have said of the command.
static int pass_on_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    if (number != SIGINT && number != SIGPIPE)
        print_message("the command died of signal %d (%s)%s", number, strsignal(number),
                      WCOREDUMP(wait_status) ? " and dumped core" : "");
    // A shell ends a loop or a script only if the key has killed its child.
    return number == SIGINT || number == SIGQUIT ? -number : EXIT_SIGNALLED + number;
}

// Closes the recording, and gives the command's status unless pmp leaves it running.
static void await_command(struct recording *recording, pid_t pid, int *status)
{
    bool is_quiet = recording->files.options->quiet;
    // Whoever reads the profile from a pipe must not have to wait for the command.
    bool gives_up_stdout = recording_files_use_stdout(&recording->files);
    bool must_leave = recorder_may_hold_threads(recording->recorder);
    recording_deinit(recording);
    if (gives_up_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    int wait_status;
    if (must_leave || !supervise_command(&recording->job, recording->signal_fd, recording->ending,
                                         is_quiet ? NULL : say_why_pmp_waits, &pid, &wait_status))
        print_message("the command (pid %d) is left running", pid);
    else
        *status = pass_on_status(wait_status);
}

static struct error *record_command_line(const struct options *options, struct notes *notes,
                                         int *status)
{
    TRY(proc_check());
    TRY(refusal_check_own(options->stops != STOPS_NEVER));
    sampler_prepare(options->stops);
    CLEANUP(vec_deinit) pid_list inherited_children = {0};
    launch_list_children(&inherited_children);
    CLEANUP(recording_deinit) struct recording recording = {0};
    struct recording_files *files = &recording.files;
    TRY(recording_files_init(files, options, notes, path_basename(options->operands.data[0]),
                             getpid()));
    CLEANUP(vec_deinit) VEC(char *) argv = {0};
    vec_each(word, &options->operands) {
        text_printf(&files->command, "%s%s", argv.len ? " " : "", *word);
        vec_push(&argv, (char *)*word);
    }
    vec_push(&argv, NULL);

    struct inheritance inheritance;
    inheritance_save(&inheritance);
    CLEANUP(close_fd) int signal_fd = signals_catch();
    recording.signal_fd = signal_fd;
    suggest_open(options, notes);
    pid_t pid;
    struct error *err = launch(argv.data, &inheritance, recording_files_use_stdout(files), &pid);
    if (err) {
        *status = err->code == ENOENT ? 127 : 126;
        return err;
    }
    recording.job.command = pid;
    signals_share_with(pid, signal_fd);
    int own_status = EXIT_FAILED;
    err = record(&recording, &(pid_list){&pid, 1, 1}, &inherited_children, &own_status);
    await_command(&recording, pid, status);
    *status = own_status ?: *status;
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
                "  pmp -p nginx --state cpu --open          where the CPU goes, in the browser\n"
                "  pmp -o run.html -- make -j8              a command and all that it starts\n",
    .run = run,
};
