#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp top is not implemented yet");
}

const struct command top_command = {
    .name = "top",
    .bit = FOR_TOP,
    .summary = "live table of the hottest functions",
    .usage = "[OPTIONS] -p PID",
    .examples = "",
    .run = run,
};
