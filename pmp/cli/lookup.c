#include "collapse/analysis/label.h"
#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    const word_list *words = &options->operands;
    if (!words->len || !*words->data[0])
        return error_usage("name a function, a pattern or an id: pmp lookup FUNCTION [FILE...]");
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(inputs_read(words->data + 1, words->len - 1, options, NULL, notes, &profile));
    inputs_label(&profile, labels_with_default(options->labels, profile));
    CLEANUP(lookup_deinit) struct lookup lookup;
    TRY(lookup_init(&lookup, profile, words->data[0]));
    report_lookup(profile, &lookup, inputs_report_style(options));
    return NULL;
}

const struct command lookup_command = {
    .name = "lookup",
    .bit = FOR_LOOKUP,
    .summary = "every stack through a function",
    .usage = "[OPTIONS] FUNCTION [FILE...]",
    .examples = "  pmp lookup malloc run.json\n"
                "  pmp lookup '^json_' run.json -n 5\n"
                "  pmp lookup pthread_mutex_lock run.json -t --show line\n",
    .run = run,
};
