#include "collapse/analysis/compared_roots.h"
#include "collapse/analysis/label.h"
#include "collapse/analysis/merge.h"
#include "collapse/format/load.h"
#include "pmp/cli/command.h"
#include "pmp/cli/inputs.h"

static struct error *open_destinations(destination_list *list, const struct options *options)
{
    if (!options->format && !options->outputs.len && !options->open)
        return NULL;
    if (options->json)
        return error_usage("--json prints the table, so it cannot go with -f, -o or --open");
    TRY(destinations_init(list, options, "pmp-diff.html", 0));
    vec_each(path, &options->operands) {
        const struct destination *same = destinations_replacing(list, *path);
        if (same)
            return inputs_refuse_output(same);
    }
    return NULL;
}

// A table needs no processes among its rows, unless the other side cannot be rid of its own.
static unsigned labels_of_table(unsigned labels, const struct profile *side,
                                const struct profile *other)
{
    return profile_names_processes(other) ? labels & ~LABEL_NO_DEFAULT
                                          : labels_to_compare(labels, side, other);
}

// Text without labels can be of either.
static bool is_of_threads(const struct profile *profile)
{
    return profile->threads.len && profile->threads.data[0].key.tid && !profile_has_tasks(profile);
}

static void note_unlike(const struct profile *side, const char *path, const struct profile *other,
                        const char *other_path, struct notes *notes)
{
    if (profile_has_tasks(side) && is_of_threads(other))
        notes_add(notes, "%s is of tasks and %s is of threads, so their shares do not compare",
                  input_display_name(path), input_display_name(other_path));
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    (void)status;
    const char *const *paths = options->operands.data;
    if (options->operands.len != 2)
        return error_usage("name two profiles: pmp diff BEFORE AFTER");
    if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
        return error_usage("only one of the two profiles can come from standard input");
    CLEANUP(destinations_deinit) destination_list destinations = {0};
    TRY(open_destinations(&destinations, options));

    CLEANUP(profile_destroy_at_exit) struct profile *before = NULL;
    CLEANUP(profile_destroy_at_exit) struct profile *after = NULL;
    TRY(inputs_read(paths, 1, options, NULL, notes, &before));
    TRY(inputs_read(paths + 1, 1, options, NULL, notes, &after));
    TRY(profiles_check_units(before, input_display_name(paths[0]), after,
                             input_display_name(paths[1])));
    note_unlike(before, paths[0], after, paths[1], notes);
    note_unlike(after, paths[1], before, paths[0], notes);
    if (destinations.len)
        return destinations_write_diff(&destinations, options, before, after, notes);
    unsigned labels[] = {labels_of_table(options->labels, before, after),
                         labels_of_table(options->labels, after, before)};
    inputs_label(&before, labels[0]);
    inputs_label(&after, labels[1]);
    report_diff(before, after, inputs_report_style(options));
    return NULL;
}

const struct command diff_command = {
    .name = "diff",
    .bit = FOR_DIFF,
    .summary = "what grew and what shrank",
    .usage = "[OPTIONS] BEFORE AFTER",
    .examples = "  pmp diff before.json after.json --state cpu\n"
                "  pmp diff before.json after.json -o diff.html\n"
                "  pmp diff before.json after.json -f folded | flamegraph.pl > diff.svg\n",
    .run = run,
};
