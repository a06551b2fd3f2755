#include "collapse/analysis/label.h"
#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

static struct error *read_profile(const struct options *options, struct notes *notes,
                                  struct profile **profile)
{
    return inputs_read(options->operands.data, options->operands.len, options, NULL, notes,
                       profile);
}

// It takes all the samples to find a stall, so the filters choose among the stalls.
static struct error *show_stalls(const struct options *options, struct notes *notes)
{
    struct options whole = *options;
    whole.selection = (struct selection){.hide = options->selection.hide,
                                         .only_language = options->selection.only_language};
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(read_profile(&whole, notes, &profile));
    TRY(stalls_check(profile));
    TRY(selection_check(&options->selection, profile));
    if (profile->info.filtered)
        notes_add(notes, "filters have dropped samples of this profile, which may hide a stall");
    CLEANUP(stalls_deinit) stall_list stalls = stalls_find(profile, 0);
    stalls_keep_chosen(&stalls, profile, &options->selection);
    report_stalls(profile, &stalls, stalls_over_ns(profile, 0), inputs_report_style(options));
    return NULL;
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    bool is_tree = options->tree || options->invert;
    if (options->stalls + options->processes + is_tree > 1)
        return error_usage("choose one of --stalls, --processes, and --tree or --invert");
    if (options->stalls)
        return show_stalls(options, notes);
    struct options reading = *options;
    reading.joins_holders = !is_tree && !options->processes;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = NULL;
    TRY(read_profile(&reading, notes, &profile));
    if (options->processes) {
        if (!profile->info.has_times)
            return error_new("--processes needs a timeline, and this profile records no times; "
                             "record with -o run.json");
        report_processes(profile, inputs_report_style(options));
    } else if (is_tree) {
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
    .summary = "hottest functions, or the stalls or processes in a profile",
    .usage = "[OPTIONS] [FILE...]",
    .examples = "  pmp report run.json -t --state cpu -n 10\n"
                "  pmp report run.json --invert --focus malloc\n"
                "  pmp report run.json --stalls --over 200ms\n",
    .run = run,
};
