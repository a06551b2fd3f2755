#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp record is not implemented yet");
}

const struct command record_command = {
    .name = "record",
    .bit = FOR_RECORD,
    .summary = "record a running process, or start a command and record it",
    .usage = "[OPTIONS] -p PID | [--] COMMAND...",
    .examples = "",
    .run = run,
};
