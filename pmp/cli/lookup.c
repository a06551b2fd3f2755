#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp lookup is not implemented yet");
}

const struct command lookup_command = {
    .name = "lookup",
    .bit = FOR_LOOKUP,
    .summary = "every stack through a function",
    .usage = "[OPTIONS] FUNCTION [FILE...]",
    .examples = "",
    .run = run,
};
