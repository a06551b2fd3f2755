#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp report is not implemented yet");
}

const struct command report_command = {
    .name = "report",
    .bit = FOR_REPORT,
    .summary = "hottest functions by self and total samples",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "",
    .run = run,
};
