#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp diff is not implemented yet");
}

const struct command diff_command = {
    .name = "diff",
    .bit = FOR_DIFF,
    .summary = "what grew and what shrank",
    .usage = "[OPTIONS] BEFORE AFTER",
    .examples = "",
    .run = run,
};
