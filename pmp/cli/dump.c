#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp dump is not implemented yet");
}

const struct command dump_command = {
    .name = "dump",
    .bit = FOR_DUMP,
    .summary = "what every thread is doing now, and why a hung process hangs",
    .usage = "[OPTIONS] -p PID",
    .examples = "",
    .run = run,
};
