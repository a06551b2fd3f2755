#include "pmp/cli/recording_files.h"

#include "collapse/analysis/holders.h"
#include "collapse/analysis/label.h"
#include "collapse/base/clock.h"
#include "pmp/cli/attach.h"
#include "pmp/cli/print.h"
#include "pmp/cli/rescue.h"
#include "pmp/symbol/advice.h"

static struct error *open_destinations(struct recording_files *files, int64_t unix_ns)
{
    destinations_deinit(&files->destinations);
    return destinations_init(&files->destinations, files->options, files->page_path, unix_ns);
}

struct error *recording_files_init(struct recording_files *files, const struct session *session)
{
    const struct options *options = session->options;
    *files = (struct recording_files){session, options, .notes = session->notes};
    files->page_path = destinations_default_name(session->name, session->pid, ".html");
    TRY(open_destinations(files, clock_read_ns(CLOCK_REALTIME)));
    if (!options->stats_path)
        return NULL;
    TRY(compression_by_path(options->stats_path, &files->gzips_stats));
    TRY(output_create(options->stats_path, &files->stats));
    return destinations_check_apart(&files->destinations, files->stats);
}

void recording_files_deinit(struct recording_files *files)
{
    destinations_deinit(&files->destinations);
    output_destroy(files->stats);
    free(files->page_path);
    *files = (struct recording_files){0};
}

void recording_files_configure(const struct recording_files *files, struct recorder_config *config)
{
    const struct options *options = files->options;
    struct ledger_keeps *keeps = &config->keeps;
    keeps->times = options->selection.has_time;
    keeps->tids = (options->labels & LABEL_TID) || options->selection.tids.len;
    keeps->pids = options->labels & LABEL_PID;
    config->sampler.wants_kernel_frames = options->labels & LABEL_KERNEL;
    config->sampler.waits = options->labels & LABEL_WAIT ? WAITS_WITH_OBJECTS : WAITS_UNREAD;
    config->sampler.reads_commands =
        (options->labels & LABEL_COMMAND) && !options->selection.drops_commands;
    if (options->labels & LABEL_HOLDER) {
        attach_keep_everything(config, options);
        attach_filter_later(config);
    }
    vec_each(destination, &files->destinations) {
        const struct format *format = destination->format;
        if (format->keeps_holders)
            attach_keep_everything(config, options);
        keeps->times |= format->keeps_times;
        keeps->tids |= format->keeps_threads;
        keeps->pids |= format->keeps_threads;
        config->sampler.wants_kernel_frames |= format->keeps_everything;
    }
    // Kernel frames count for these filters, so a saved profile and a live one must both have them.
    config->sampler.wants_kernel_frames |=
        options->selection.focus.len || options->selection.ignore.len;
}

bool recording_files_use_stdout(const struct recording_files *files)
{
    vec_each(destination, &files->destinations)
        if (output_is_stdout(destination->output))
            return true;
    return files->stats && output_is_stdout(files->stats);
}

struct profile *recording_choose(const struct session *session, struct profile *all)
{
    const struct options *options = session->options;
    all->info.command = profile_string(all, session->command.data);
    all->info.over_ns = options->over_ns;
    struct profile *joined =
        options->labels & LABEL_HOLDER ? profile_join_holders(all, true) : NULL;
    if (selection_keeps_all(&options->selection))
        return joined;
    struct profile *chosen = profile_select(joined ?: all, &options->selection);
    profile_destroy(joined);
    return chosen;
}

// The samples that the filters keep, which are left in the chunk.
static const struct profile *chosen_profile(const struct recording_files *files,
                                            struct chunk *chunk)
{
    struct profile *chosen = recording_choose(files->session, chunk->profile);
    if (chosen) {
        profile_destroy(chunk->profile);
        chunk->profile = chosen;
    }
    return chunk->profile;
}

static void hand_over(const struct recording_files *files, const destination_list *written,
                      const struct profile *profile)
{
    CLEANUP(free_ptr)
    char *event = mem_printf(
        "%s  %.1f s  a recording of %s", time_of_day(profile->info.start_unix_ns).text,
        (double)profile->info.duration_ns / NS_PER_S, profile_text(profile, profile->info.command));
    vec_each(file, written)
        if (file->is_written && output_is_file(file->output))
            runner_hand_over(files->session->runner, output_name(file->output), event,
                             files->notes);
}

static void report_failure(struct recording_files *files, struct error *err)
{
    if (err)
        print_message("%s", err->message);
    files->has_failed |= err != NULL;
    error_destroy(err);
}

static struct error *write_profile(struct recording_files *files, const struct profile *profile,
                                   bool only_files)
{
    if (files->options->every_ns)
        TRY(open_destinations(files, profile->info.start_unix_ns));
    CLEANUP(vec_deinit) destination_list chosen = {0};
    vec_each(destination, &files->destinations) {
        if (only_files && !output_is_file(destination->output))
            continue;
        vec_push(&chosen, *destination);
        vec_last(&chosen)->opens &= !only_files;
    }
    struct error *err = destinations_write(&chosen, files->options, profile, files->notes);
    hand_over(files, &chosen, profile);
    return err;
}

void recording_files_write_period(struct recording_files *files, struct chunk *period)
{
    const struct profile *profile = chosen_profile(files, period);
    summary_add(&files->summary, period);
    symbol_advise(profile, files->notes);
    struct error *err = write_profile(files, profile, false);
    bool needs_rescue = err;
    report_failure(files, err);
    if (needs_rescue)
        report_failure(files, rescue_profile(profile, files->options));
}

void recording_files_write_so_far(struct recording_files *files, struct chunk *so_far)
{
    const struct profile *profile = chosen_profile(files, so_far);
    CLEANUP(error_destroy_at_exit) struct error *err = write_profile(files, profile, true);
    if (err)
        print_message("%s", err->message);
    struct summary summary = files->summary;
    summary_add(&summary, so_far);
    struct options asked = *files->options;
    asked.quiet &= asked.outputs.len > 0;
    summary_print(&summary, &asked);
}

bool recording_files_finish(struct recording_files *files)
{
    if (files->stats)
        report_failure(files, output_write(files->stats, files->gzips_stats, summary_write_json,
                                           &files->summary));
    summary_print(&files->summary, files->options);
    print_notes(files->notes);
    print_progress_clear();
    return !files->has_failed;
}
