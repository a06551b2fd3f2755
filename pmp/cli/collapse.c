#include "pmp/cli/command.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)options;
    (void)notes;
    (void)status;
    return error_new("pmp collapse is not implemented yet");
}

const struct command collapse_command = {
    .name = "collapse",
    .bit = FOR_COLLAPSE,
    .summary = "convert, merge and filter profiles",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "",
    .run = run,
};
