#include "pmp/cli/attach.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/outside_holders.h"
#include "pmp/proc/find.h"
#include "pmp/trace/refusal.h"

struct error *attach_find_targets(const struct options *options, struct notes *notes,
                                  pid_list *pids)
{
    if (!options->targets.len)
        return error_usage("name a process with -p PID");
    TRY(proc_check());
    vec_each(target, &options->targets)
        TRY(find_processes(*target, notes, pids));
    vec_each(pid, pids)
        TRY(refusal_check(*pid, options->stops != STOPS_NEVER));
    return NULL;
}

struct recorder_config attach_config(const struct options *options)
{
    enum { THREADS_RATE = 99, TASKS_RATE = 19 };
    return (struct recorder_config){
        .sampler.interval_ns =
            options->interval_ns ?: NS_PER_S / (options->tasks ? TASKS_RATE : THREADS_RATE),
        .sampler.selection = &options->selection,
        .sampler.stops = options->stops,
        .sampler.is_native = options->is_native,
        .sampler.records_tasks = options->tasks,
        .sampler.children = options->children,
        .sampler.find_outside_holders = outside_holders_find,
        .sampler.max_depth = options->max_depth,
        .sampler.debug_dirs = options->debug_dirs.data,
        .sampler.debug_dir_count = options->debug_dirs.len,
        .schedule.duration_ns = options->duration_ns,
    };
}

void attach_keep_everything(struct recorder_config *config, const struct options *options)
{
    config->keeps = LEDGER_KEEPS_ALL;
    config->sampler.waits = WAITS_WITH_HOLDERS;
    config->sampler.reads_commands = !options->selection.drops_commands;
}

void attach_filter_later(struct recorder_config *config)
{
    static const struct selection everything;
    config->sampler.selection = &everything;
}
