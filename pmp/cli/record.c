#include "collapse/base/clock.h"
#include "pmp/cli/command.h"
#include "pmp/cli/print.h"
#include "pmp/cli/recording_files.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static struct error *check_usage(const struct options *options)
{
    if (options->every_ns && (!options->outputs.len || options->open))
        return error_usage("--every needs -o with %%t in the name, and cannot go with --open");
    vec_each(name, &options->outputs)
        if (options->every_ns && !strstr(*name, "%t"))
            return error_usage("--every needs %%t in the name, or each period would replace %s",
                               *name);
    if (options->on_file && !options->outputs.len)
        return error_usage("--exec is run for each file that is written, so it needs -o");
    return NULL;
}

struct recording {
    struct recording_files files;
    bool shows_progress;
};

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
    const struct session *session = recording->files.session;
    runner_poll(session->runner, session->notes, &(struct health_failure){0});
    print_notes(session->notes);
    if (!recording->shows_progress)
        return;
    int64_t duration_ns = session->options->duration_ns;
    struct progress progress = recorder_progress(session->recorder);
    char deadline[32] = "";
    if (duration_ns > 0)
        snprintf(deadline, sizeof(deadline), " of %g", (double)duration_ns / 1e9);
    print_progress("%" PRId64 "%s s, %" PRIu64 " samples from %" PRIu64 " %s%s; Ctrl-C ends it",
                   recorder_elapsed_ns(session->recorder) / NS_PER_S, deadline, progress.samples,
                   progress.threads, session->options->tasks ? "task" : "thread",
                   plural(progress.threads));
}

static struct error *prepare(void *context, struct session *session)
{
    struct recording *recording = context;
    const struct options *options = session->options;
    TRY(recording_files_init(&recording->files, session));
    session->uses_stdout = recording_files_use_stdout(&recording->files);
    print_notes(session->notes);
    if (!options->quiet && !options->outputs.len && !options->open && isatty(STDOUT_FILENO))
        print_message("folded stacks will be printed here; add --open for a flame graph instead");
    return NULL;
}

static struct error *record(void *context, struct session *session, const pid_list *pids,
                            struct recorder_config config, int *status)
{
    struct recording *recording = context;
    const struct options *options = session->options;
    config.schedule.period_ns = options->every_ns;
    recording_files_configure(&recording->files, &config);
    session->recorder = recorder_create(config, pids, session->notes);
    // A started command has the terminal to itself.
    recording->shows_progress = !options->quiet && !session->job.command && isatty(STDERR_FILENO);

    struct supervision how = {.context = recording,
                              .on_period = write_period,
                              .on_save = write_so_far,
                              .on_progress = show_progress};
    TRY(session_supervise(session, &how));
    if (!options->quiet)
        print_progress("naming frames...");
    supervise_periods(&how);
    *status = recording_files_finish(&recording->files) ? 0 : EXIT_FAILED;
    return NULL;
}

static void close_files(void *context)
{
    recording_files_deinit(&((struct recording *)context)->files);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    if (options->targets.len || options->operands.len)
        TRY(check_usage(options));
    struct recording recording = {0};
    return session_run(options, notes,
                       (struct session_client){&recording, prepare, record, close_files}, status);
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
