#include "pmp/cli/dump_live.h"

#include "collapse/base/clock.h"
#include "pmp/cli/attach.h"
#include "pmp/hang/gather/gather.h"
#include "pmp/record/supervise.h"

static struct recorder_config watch_config(const struct options *options, struct census *census)
{
    struct recorder_config config = attach_config(options);
    attach_keep_everything(&config, options);
    config.sampler.reads_commands = false;
    // A single look has no stall to find.
    config.sampler.waits = options->duration_ns ? WAITS_WITH_HOLDERS : WAITS_UNREAD;
    config.sampler.walks_live = true;
    if (!options->selection.threads.len && !options->selection.tids.len)
        config.sampler.census = census_hooks(census, options->duration_ns != 0);
    config.schedule = (struct schedule){
        .duration_ns = options->duration_ns < 0 ? NS_PER_S : options->duration_ns ?: -1,
        .max_ticks = options->duration_ns == 0,
        .first_tick_at_once = true,
    };
    return config;
}

// Ctrl-C cuts the watch short; after it, signals have their usual effect again.
static struct error *watch(struct recorder *recorder, bool is_single_look, struct notes *notes)
{
    // A single look has no deadline of its own, and the target may block it.
    const int64_t longest_look_ns = 5 * NS_PER_S;
    CLEANUP(close_fd) int signal_fd = signals_catch();
    struct supervision how = {.recorder = recorder,
                              .notes = notes,
                              .signal_fd = signal_fd,
                              .give_up_ns = is_single_look ? longest_look_ns : 0};
    struct caught_signal ending;
    TRY(supervise(&how, &ending));
    supervise_finish(&how);
    recorder_collect(recorder);
    signals_release();
    return NULL;
}

struct error *dump_live(const struct options *options, struct notes *notes, struct snapshot **out)
{
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(attach_find_targets(options, notes, &pids));
    static struct census *census; // a sampler that is stuck may use it until pmp exits
    census = census_create();
    CLEANUP(recorder_destroy_at_exit)
    struct recorder *recorder = recorder_create(watch_config(options, census), &pids, notes);
    TRY(watch(recorder, options->duration_ns == 0, notes));
    *out = gather_snapshot(recorder, census, &pids, &options->selection, notes);
    if (options->outputs.len)
        gather_for_comparing(*out);
    recorder_close_files(recorder);
    return NULL;
}
