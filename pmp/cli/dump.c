#include "collapse/base/clock.h"
#include "pmp/cli/command.h"
#include "pmp/cli/live.h"
#include "pmp/cli/print.h"
#include "pmp/hang/gather/gather.h"
#include "pmp/hang/judge/judge.h"
#include "pmp/hang/report/write_json.h"
#include "pmp/hang/report/write_text.h"

#include <signal.h>
#include <unistd.h>

static struct recorder_config watch_config(const struct options *options)
{
    struct recorder_config config = live_config(options);
    config.ledger.keeps_times = config.ledger.keeps_pids = config.ledger.keeps_tids = true;
    config.first_tick_at_once = config.walks_live = true;
    config.max_ticks = options->duration_ns == 0;
    config.duration_ns = options->duration_ns < 0 ? NS_PER_S : options->duration_ns ?: -1;
    return config;
}

// Ctrl-C cuts the watch short; after it, signals have their usual effect again.
static struct error *watch(struct recorder *recorder, bool is_single_look)
{
    // A single look has no deadline of its own, and the target may block it.
    const int64_t longest_look_ns = 5 * NS_PER_S;
    CLEANUP(close_fd) int signal_fd = live_catch_signals();
    TRY(recorder_resume(recorder));
    struct live_signal caught;
    for (enum live_event event = LIVE_NOTHING; event != LIVE_OVER && event != LIVE_INTERRUPT;) {
        event = live_wait(recorder, signal_fd, &caught);
        if (is_single_look && recorder_elapsed_ns(recorder) > longest_look_ns)
            break;
    }
    recorder_finish(recorder);
    live_release_signals();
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
    TRY(live_find_targets(options, notes, &pids));
    CLEANUP(recorder_destroy_at_exit)
    struct recorder *recorder = recorder_create(watch_config(options), &pids, notes);
    TRY(watch(recorder, options->duration_ns == 0));

    CLEANUP(snapshot_destroy_at_exit)
    struct snapshot *snapshot = gather_snapshot(recorder, &pids, &options->selection, notes);
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(snapshot);
    if (!judgement->groups.len)
        return explain_emptiness(snapshot);
    print_notes(notes);
    if (options->json)
        dump_write_json(judgement, stdout);
    else
        dump_write_text(judgement, stdout, print_columns(STDOUT_FILENO),
                        print_wants_colour(STDOUT_FILENO));
    *status = judgement->deadlocks.len ? EXIT_DEADLOCK : 0;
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
