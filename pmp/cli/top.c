#include "pmp/cli/attach.h"
#include "pmp/cli/command.h"
#include "pmp/cli/print.h"
#include "pmp/cli/top_save.h"
#include "pmp/top/controller.h"

#include <unistd.h>

struct subject {
    const struct options *options;
    struct notes *notes;
    pid_t pid;
    struct proc_stat stat;
};

static void print(const char *message)
{
    print_message("%s", message);
}

static struct error *save(void *context, const struct profile *recent, struct text *outcome)
{
    const struct subject *subject = context;
    return top_save(subject->options, recent, subject->stat.name, subject->pid, subject->notes,
                    outcome);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    if (options->operands.len)
        return error_usage("unexpected '%s'; name a process with -p", options->operands.data[0]);
    if (options->duration_ns == 0)
        return error_usage("-d must be above 0; for a single look there is pmp dump -d 0");
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(attach_find_targets(options, notes, &pids));
    TRY(top_save_check(options));

    struct subject subject = {options, notes, pids.data[0], {.name = "process"}};
    proc_read_stat(subject.pid, &subject.stat);
    struct top_config config = {
        .pids = &pids,
        .name = subject.stat.name,
        .recorder = attach_config(options),
        .selection = &options->selection,
        .row_limit = options->limit,
        .has_colour = print_wants_colour(STDOUT_FILENO),
        .is_quiet = options->quiet,
        .saves_at_end = options->outputs.len,
        .context = &subject,
        .print = print,
        .save = save,
    };
    attach_keep_everything(&config.recorder, options);
    return top_run(config, notes);
}

const struct command top_command = {
    .name = "top",
    .bit = FOR_TOP,
    .summary = "live table of the hottest functions",
    .usage = "[OPTIONS] -p PID",
    .examples = "  pmp top -p 812                       press ? for the keys, q to quit\n"
                "  pmp top -p nginx -o spike.json       w saves the last seconds there\n"
                "  pmp top -p 812 -n 5 -d 1m > top.log  a plain table each second\n",
    .run = run,
};
