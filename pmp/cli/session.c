#include "pmp/cli/session.h"

#include "collapse/analysis/label.h"
#include "collapse/base/clock.h"
#include "pmp/cli/live.h"
#include "pmp/cli/print.h"
#include "pmp/cli/rescue.h"
#include "pmp/symbol/advice.h"

static struct error *open_destinations(struct session *session, int64_t unix_ns)
{
    destinations_deinit(&session->destinations);
    return destinations_init(&session->destinations, session->options, session->page_path, unix_ns);
}

struct error *session_init(struct session *session, const struct options *options,
                           struct notes *notes, const char *name, pid_t pid)
{
    *session = (struct session){.options = options, .notes = notes};
    session->page_path = destinations_default_name(name, pid, ".html");
    TRY(open_destinations(session, clock_read_ns(CLOCK_REALTIME)));
    return options->stats_path ? output_create(options->stats_path, &session->stats) : NULL;
}

void session_deinit(struct session *session)
{
    destinations_deinit(&session->destinations);
    output_destroy(session->stats);
    free(session->page_path);
    text_deinit(&session->command);
    symbolizer_destroy(session->symbolizer);
    recorder_destroy(session->recorder);
    harvest_destroy(session->period);
    *session = (struct session){0};
}

void session_configure(const struct session *session, struct recorder_config *config)
{
    const struct options *options = session->options;
    struct ledger_config *ledger = &config->ledger;
    ledger->keeps_times = options->selection.has_time;
    ledger->keeps_tids = (options->labels & LABEL_TID) || options->selection.tids.len;
    ledger->keeps_pids = options->labels & LABEL_PID;
    config->wants_kernel_frames = options->labels & LABEL_KERNEL;
    vec_each(destination, &session->destinations) {
        const struct format *format = destination->format;
        ledger->keeps_times |= format->keeps_times;
        ledger->keeps_tids |= format->keeps_threads;
        ledger->keeps_pids |= format->keeps_threads;
        config->wants_kernel_frames |= format->keeps_everything;
    }
    // Kernel frames count for these filters, so a saved profile and a live one must both have them.
    config->wants_kernel_frames |= options->selection.focus.len || options->selection.ignore.len;
}

bool session_writes_to_stdout(const struct session *session)
{
    vec_each(destination, &session->destinations)
        if (output_is_stdout(destination->output))
            return true;
    return session->stats && output_is_stdout(session->stats);
}

void session_start(struct session *session, struct recorder *recorder)
{
    session->recorder = recorder;
    session->symbolizer = symbolizer_create(recorder_symbolizer_config(recorder), session->notes);
}

// A period's times count from its own start.
static void describe(const struct session *session, struct profile *profile)
{
    const struct harvest *period = session->period;
    struct profile_info *info = &profile->info;
    info->command = profile_string(profile, session->command.data);
    info->start_unix_ns = recorder_start_unix_ns(session->recorder) + period->start_ns;
    info->duration_ns = period->end_ns - period->start_ns;
    info->ticks = period->counts.ticks;
    info->missed_ticks = period->counts.missed_ticks;
    info->lost = period->counts.lost;
    info->filtered = counts_filtered(&period->counts);

    profile_sort_runs(profile);
    // Its first tick may belong to a turn that began just before it. Anything earlier is a tick
    // whose thread stopped only after its own period had been written.
    int64_t origin_ns = period->start_ns / info->interval_ns * info->interval_ns;
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            run->start_ns = run->start_ns > origin_ns ? run->start_ns - origin_ns : 0;
            run->end_ns = run->end_ns > origin_ns ? run->end_ns - origin_ns : 1;
        }
    }
}

static struct profile *finished_profile(struct session *session)
{
    struct profile *named =
        recorder_name(session->recorder, session->symbolizer, session->period->profile);
    describe(session, named);
    if (selection_keeps_all(&session->options->selection))
        return named;
    struct profile *chosen = profile_select(named, &session->options->selection);
    profile_destroy(named);
    return chosen;
}

static void report_failure(struct session *session, struct error *err)
{
    if (err)
        print_message("%s", err->message);
    session->has_failed |= err != NULL;
    error_destroy(err);
}

static struct error *write_profile(struct session *session, const struct profile *profile,
                                   bool only_files)
{
    if (session->options->every_ns)
        TRY(open_destinations(session, profile->info.start_unix_ns));
    CLEANUP(vec_deinit) destination_list chosen = {0};
    vec_each(destination, &session->destinations) {
        if (only_files && !output_is_file(destination->output))
            continue;
        vec_push(&chosen, *destination);
        vec_last(&chosen)->opens &= !only_files;
    }
    return destinations_write(&chosen, session->options, profile, session->notes);
}

static void write_period(struct session *session)
{
    CLEANUP(profile_destroy_at_exit) struct profile *profile = finished_profile(session);
    summary_add(&session->summary, session->period, profile);
    symbol_advise(profile, session->notes);
    struct error *err = write_profile(session, profile, false);
    bool needs_rescue = err;
    report_failure(session, err);
    if (needs_rescue)
        report_failure(session, rescue_profile(profile, session->options));
    harvest_destroy(session->period);
    session->period = NULL;
}

void session_collect(struct session *session)
{
    for (struct harvest *harvest; (harvest = recorder_take(session->recorder));) {
        harvest_append(&session->period, harvest);
        if (session->period->ends_period) {
            live_begin_slow_work();
            write_period(session);
            live_end_slow_work();
        }
    }
}

void session_snapshot(struct session *session)
{
    recorder_cut(session->recorder);
    session_collect(session);
    if (!session->period)
        return;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = finished_profile(session);
    CLEANUP(error_destroy_at_exit) struct error *err = write_profile(session, profile, true);
    if (err)
        print_message("%s", err->message);
    struct summary so_far = session->summary;
    summary_add(&so_far, session->period, profile);
    struct options asked = *session->options;
    asked.quiet &= asked.outputs.len > 0;
    summary_print(&so_far, &asked);
}

bool session_finish(struct session *session)
{
    recorder_finish(session->recorder);
    if (!session->options->quiet)
        print_progress("naming frames...");
    session_collect(session);
    if (session->stats)
        report_failure(session,
                       output_write(session->stats, false, summary_write_json, &session->summary));
    summary_print(&session->summary, session->options);
    print_notes(session->notes);
    print_progress_clear();
    return !session->has_failed;
}
