#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp view is not implemented yet");
}

const struct command view_command = {
    .name = "view",
    .bit = FOR_VIEW,
    .summary = "open the interactive page in the browser",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "",
    .run = run,
};
