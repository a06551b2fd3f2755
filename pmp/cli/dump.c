#include "collapse/base/clock.h"
#include "pmp/cli/attach.h"
#include "pmp/cli/command.h"
#include "pmp/cli/print.h"
#include "pmp/hang/gather/gather.h"
#include "pmp/hang/judge/judge.h"
#include "pmp/hang/program_frames.h"
#include "pmp/hang/report/write_json.h"
#include "pmp/hang/report/write_text.h"
#include "pmp/record/supervise.h"
#include "pmp/symbol/advice.h"

#include <unistd.h>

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

static struct error *explain_emptiness(const struct snapshot *snapshot)
{
    return snapshot->threads.len ? error_new("--thread and --tid match none of the %zu threads",
                                             snapshot->threads.len)
                                 : error_new("the process exited while it was being watched");
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    if (options->operands.len)
        return error_usage("unexpected '%s'; name the process with -p: pmp dump -p %s",
                           options->operands.data[0], options->operands.data[0]);
    CLEANUP(vec_deinit) pid_list pids = {0};
    TRY(attach_find_targets(options, notes, &pids));
    static struct census *census; // a sampler that is stuck may use it until pmp exits
    census = census_create();
    CLEANUP(recorder_destroy_at_exit)
    struct recorder *recorder = recorder_create(watch_config(options, census), &pids, notes);
    TRY(watch(recorder, options->duration_ns == 0, notes));

    CLEANUP(snapshot_destroy_at_exit)
    struct snapshot *snapshot =
        gather_snapshot(recorder, census, &pids, &options->selection, notes);
    snapshot->only_language = options->selection.only_language;
    snapshot->profile->info.over_ns = options->over_ns;
    vec_each(process, &snapshot->processes)
        process->command = options->selection.drops_commands ? 0 : process->command;
    recorder_close_files(recorder);
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(snapshot);
    if (!judgement->groups.len)
        return explain_emptiness(snapshot);
    vec_each(finding, &judgement->findings) {
        stack_id head = stack_head(snapshot->profile, finding->example->seen->stack);
        symbol_advise_on(snapshot->profile, profile_leaf(snapshot->profile, head), notes);
    }
    print_notes(notes);
    if (options->json)
        dump_write_json(judgement, stdout);
    else
        dump_write_text(judgement, stdout, print_columns(STDOUT_FILENO),
                        print_wants_colour(STDOUT_FILENO));
    *status = judgement_proves_deadlock(judgement) ? EXIT_DEADLOCK : 0;
    return NULL;
}

const struct command dump_command = {
    .name = "dump",
    .bit = FOR_DUMP,
    .summary = "what every thread is doing now, and why a hung process hangs",
    .usage = "[OPTIONS] -p PID",
    .examples = "  pmp dump -p 812 | less         watch for a second; the verdict comes first\n"
                "  pmp dump -p mariadbd -d 0      take a single look\n"
                "  pmp dump -p 812 --json         for scripts; exit status 3 is a deadlock\n",
    .run = run,
};
