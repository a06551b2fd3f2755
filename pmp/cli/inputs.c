#include "pmp/cli/inputs.h"

#include "collapse/analysis/holders.h"
#include "collapse/analysis/label.h"
#include "collapse/analysis/merge.h"
#include "collapse/base/short_name.h"
#include "collapse/base/text.h"
#include "collapse/format/load.h"
#include "collapse/profile/resolve.h"
#include "pmp/cli/dump_files.h"
#include "pmp/cli/print.h"
#include "pmp/hang/as_profile.h"
#include "pmp/runtime/plumbing.h"
#include "pmp/runtime/wait_names.h"
#include "pmp/symbol/advice.h"
#include "pmp/symbol/symbolizer.h"

#include <string.h>
#include <unistd.h>

static void replace(struct profile **profile, struct profile *replacement)
{
    profile_destroy(*profile);
    *profile = replacement;
}

struct error *inputs_refuse_output(const struct destination *destination)
{
    return error_usage("%s is also an input, and would lose some of what it holds; write to "
                       "another file",
                       output_name(destination->output));
}

// Adding to a file, or naming its frames, in place is safe.
static bool survives_rewriting(const struct profile *profile, const struct format *whole_format,
                               const struct format *written, const struct options *options)
{
    // Folded text holds states only as labels.
    bool loses_states =
        profile->info.has_states && !written->keeps_threads && !(options->labels & LABEL_STATE);
    bool loses_parts =
        profile->info.has_parts && !written->keeps_parts && !(options->labels & LABEL_WAIT);
    return !profile_total(profile) ||
           (whole_format == written && selection_keeps_all(&options->selection) && !loses_states &&
            !loses_parts);
}

static struct error *load(const char *path, const struct options *options, struct read_options how,
                          struct notes *notes, struct profile **out)
{
    const char *name = input_display_name(path);
    CLEANUP(input_destroy_at_exit) struct input *input = NULL;
    TRY(error_wrap(input_open(path, &input), "%s", name));
    if (how.format || !dump_files_own(input))
        return profile_load(input, path, how, notes, out);
    CLEANUP(snapshot_destroy_at_exit) struct snapshot *snapshot = NULL;
    TRY(error_wrap(dump_files_load(input, path, options, false, notes, &snapshot), "%s", name));
    if (snapshot->origin.core_size < snapshot->origin.whole_core_size)
        notes_add(notes, "%s: the core is cut off, so stacks may be missing", name);
    *out = snapshot_as_profile(snapshot);
    return NULL;
}

// `timed` gets the destination that replaces this file, if that has a timeline.
static struct error *add_file(struct merger *merger, const char *path,
                              const struct options *options, struct read_options how,
                              const destination_list *destinations, struct notes *notes,
                              const struct destination **timed)
{
    const char *name = input_display_name(path);
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO) && !options->quiet)
        print_message("reading standard input; paste a profile and press Ctrl-D, or name a file");
    struct profile *profile;
    const struct format *whole_format = NULL;
    how.whole_format = &whole_format;
    TRY(load(path, options, how, notes, &profile));
    const struct destination *same =
        destinations ? destinations_replacing(destinations, path) : NULL;
    if (same && !survives_rewriting(profile, whole_format, same->format, options)) {
        profile_destroy(profile);
        return inputs_refuse_output(same);
    }
    if (same && profile->info.has_times)
        *timed = same;
    // File by file, or one that lacks states would lose all its samples to --state in silence.
    struct error *err = NULL;
    if (profile_total(profile) > 0)
        err =
            selection_check(&options->selection, profile) ?: labels_check(options->labels, profile);
    struct profile *joined =
        !err && how.wants_holders ? profile_join_holders(profile, how.wants_times) : NULL;
    if (joined)
        replace(&profile, joined);
    if (!err)
        return merger_add(merger, profile, name, notes);
    profile_destroy(profile);
    return error_wrap(err, "%s", name);
}

static void name_frames(struct profile **profile, const struct options *options,
                        struct notes *notes)
{
    struct symbolizer_config config = {.debug_dirs = options->debug_dirs.data,
                                       .debug_dir_count = options->debug_dirs.len};
    CLEANUP(symbolizer_destroy_at_exit)
    struct symbolizer *symbolizer = symbolizer_create(config, notes);
    replace(profile, symbolizer_name(symbolizer, *profile));
}

// A profile that has parts need not have one, or even a state, for every sample.
static void note_unknown_parts(const struct profile *profile, const struct selection *selection,
                               struct notes *notes)
{
    if (!profile->info.has_parts || !selection_chooses_states(selection))
        return;
    const char *unit = profile_text(profile, profile->info.unit);
    weight_t partless = profile_weigh_part(profile, STATE_RUNNING, PART_UNKNOWN),
             stateless = profile_weigh_part(profile, STATE_UNKNOWN, PART_UNKNOWN);
    if (partless && selection->parts &&
        !selection_keeps_part(selection, STATE_RUNNING, PART_UNKNOWN))
        notes_add(notes,
                  "--state dropped running %s that are not known to be cpu or queued (%.15Lg); "
                  "--state running keeps them",
                  unit, partless);
    if (stateless)
        notes_add(notes, "--state dropped %s whose state is not known (%.15Lg)", unit, stateless);
}

static void select_samples(struct profile **profile, const struct options *options,
                           struct notes *notes)
{
    weight_t before = profile_total(*profile);
    note_unknown_parts(*profile, &options->selection, notes);
    if (!selection_keeps_all(&options->selection))
        replace(profile, profile_select(*profile, &options->selection));
    if (!before)
        notes_add(notes, "0 samples: the input holds none");
    else if (!profile_total(*profile))
        notes_add(notes, "0 samples: the filters dropped all %.15Lg %s", before,
                  profile_text(*profile, (*profile)->info.unit));
}

static struct error *check_is_native(const struct profile *profile)
{
    vec_each(frame, &profile->frames)
        if (frame->is_language && !frame->has_address)
            return error_new("this profile has a language's frames in place of the native ones; "
                             "give --frames native while recording");
    return NULL;
}

// A profile of the first release has only system calls, from which most waits can still be told.
static bool needs_waits(const struct options *options, const destination_list *destinations)
{
    bool needs = options->stalls || (options->labels & LABEL_WAIT);
    for (size_t i = 0; destinations && i < destinations->len; i++)
        needs |= destinations->data[i].format->write_labelling != NULL;
    return needs;
}

static void name_source(struct profile *profile, const char *const *paths, size_t count)
{
    if (!count || strcmp(paths[0], "-") == 0)
        return;
    CLEANUP(text_deinit) struct text name = {0};
    text_append_clean(&name, path_basename(paths[0]), strlen(path_basename(paths[0])));
    CLEANUP(free_ptr) char *fitted = short_text(name.data ?: "", 60, "…");
    snprintf(profile->info.source, sizeof(profile->info.source),
             count > 1 ? "%s and %zu more" : "%s", fitted, count - 1);
}

struct error *inputs_read(const char *const *paths, size_t count, const struct options *options,
                          const destination_list *destinations, struct notes *notes,
                          struct profile **out)
{
    struct read_options how = {
        .wants_times = options->selection.has_time || options->stalls || options->processes,
        .wants_holders = options->joins_holders || (options->labels & LABEL_HOLDER)};
    for (size_t i = 0; destinations && i < destinations->len; i++)
        how.wants_times |= destinations->data[i].format->keeps_times;
    if (options->from)
        TRY(error_wrap(read_options_set_format(&how, options->from), "--from"));

    CLEANUP(merger_deinit) struct merger merger = {0};
    const struct destination *timed = NULL;
    for (size_t i = 0; i < (count ?: 1); i++)
        TRY(add_file(&merger, count ? paths[i] : "-", options, how, destinations, notes, &timed));
    *out = merger_finish(&merger);
    if (timed && !(*out)->info.has_times)
        return inputs_refuse_output(timed);
    name_source(*out, paths, count);
    bool needs_names = profile_has_unnamed_frames(*out);
    if (needs_names)
        name_frames(out, options, notes);
    plumbing_mark(*out);
    if (needs_waits(options, destinations))
        profile_name_waits(*out);
    (*out)->info.over_ns = options->over_ns ?: (*out)->info.over_ns;
    if (options->is_native)
        TRY(check_is_native(*out));
    select_samples(out, options, notes);
    if (needs_names)
        symbol_advise(*out, notes);
    print_notes(notes);
    return NULL;
}

char *inputs_page_name(const char *const *paths, size_t count)
{
    const char *name = count && strcmp(paths[0], "-") != 0 ? path_basename(paths[0]) : "stdin";
    return mem_printf("pmp-%.*s.html", (int)strcspn(name, "."), name);
}

void inputs_label(struct profile **profile, unsigned labels)
{
    if (labels)
        replace(profile, profile_label(*profile, labels));
}

struct report_style inputs_report_style(const struct options *options)
{
    return (struct report_style){.out = stdout,
                                 .json = options->json,
                                 .colour = print_wants_colour(STDOUT_FILENO),
                                 .columns = print_columns(STDOUT_FILENO),
                                 .limit = options->limit};
}
