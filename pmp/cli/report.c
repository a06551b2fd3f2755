#include "collapse/analysis/label.h"
#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(inputs_read(options->operands.data, options->operands.len, options, NULL, notes, &profile));
    if (options->tree || options->invert) {
        inputs_label(&profile, labels_with_default(options->labels, profile));
        report_tree(profile, options->invert, inputs_report_style(options));
    } else {
        report_functions(profile, options->labels, inputs_report_style(options));
    }
    return NULL;
}

const struct command report_command = {
    .name = "report",
    .bit = FOR_REPORT,
    .summary = "hottest functions by self and total samples",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "  pmp report run.json -n 10\n"
                "  pmp report run.json -t --state cpu\n"
                "  pmp report run.json --invert --focus malloc\n",
    .run = run,
};
