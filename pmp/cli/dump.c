#include "pmp/cli/command.h"
#include "pmp/cli/dump_files.h"
#include "pmp/cli/dump_live.h"
#include "pmp/cli/dump_outputs.h"
#include "pmp/cli/print.h"
#include "pmp/hang/compare.h"
#include "pmp/hang/judge/judge.h"
#include "pmp/hang/program_frames.h"
#include "pmp/symbol/advice.h"

static struct error *check_usage(const struct options *options)
{
    const word_list *files = &options->operands;
    if (!files->len && !options->targets.len)
        return error_usage("name a process with -p PID, or a core or a saved dump");
    if (!files->len && (options->exe || options->sysroot))
        return error_usage("--exe and --sysroot are for a core; pmp finds a live process's files");
    if (files->len && options->targets.len)
        return error_usage("unexpected '%s'; give either -p or a file", files->data[0]);
    if (files->len > 2)
        return error_usage("give one file, or two of one process to compare them");
    if (files->len && (options->duration_ns > 0 || options->interval_ns || options->children ||
                       options->stops != STOPS_AUTO))
        return error_usage("-d, -F, -i, --children and --stops need a live process");
    return NULL;
}

static struct error *choose_threads(struct snapshot *snapshot, const struct selection *selection)
{
    size_t held = 0, chosen = 0;
    vec_each(thread, &snapshot->threads) {
        held += thread->is_shown;
        thread->is_shown &= selection_keeps_thread(selection, thread->tid, thread->name);
        chosen += thread->is_shown;
    }
    if (selection->threads.len || selection->tids.len)
        snapshot->tasks.len = snapshot->first_tasks.len = 0;
    if (!chosen)
        return error_new(
            "--thread and --tid match none of the %zu threads whose stacks the file has%s", held,
            snapshot->origin.is_core ? "; a core names few of them" : "");
    return NULL;
}

static struct error *load(const char *path, const struct options *options, struct notes *notes,
                          struct snapshot **out)
{
    TRY(dump_files_open(path, options, notes, out));
    TRY(choose_threads(*out, &options->selection));
    vec_each(frame, &(*out)->profile->frames)
        if (options->is_native && frame->is_language && !frame->has_address)
            return error_new("%s has a language's frames in place of the native ones; give "
                             "--frames native while dumping",
                             input_display_name(path));
    return NULL;
}

// Of two, the later one is shown.
static struct error *load_files(const struct options *options, struct notes *notes,
                                struct snapshot **out)
{
    const char *const *paths = options->operands.data;
    TRY(load(paths[0], options, notes, out));
    if (options->operands.len == 1)
        return NULL;
    CLEANUP(snapshot_destroy_at_exit) struct snapshot *earlier = NULL;
    TRY(load(paths[1], options, notes, &earlier));
    int64_t first_ns = (*out)->origin.unix_ns, second_ns = earlier->origin.unix_ns;
    if (strcmp(paths[0], paths[1]) == 0 || (first_ns && first_ns == second_ns))
        return error_usage("%s and %s are of one moment, so there is nothing to compare", paths[0],
                           paths[1]);
    bool has_ended = (*out)->crash.signal && !earlier->crash.signal;
    if (first_ns && second_ns ? first_ns < second_ns : !has_ended) {
        struct snapshot *later = earlier;
        earlier = *out;
        *out = later;
    }
    return error_wrap(snapshot_compare(*out, earlier), "cannot compare %s and %s",
                      input_display_name(paths[0]), input_display_name(paths[1]));
}

static struct error *explain_emptiness(const struct snapshot *snapshot)
{
    return snapshot->threads.len ? error_new("--thread and --tid match none of the %zu threads",
                                             snapshot->threads.len)
                                 : error_new("the process exited while it was being watched");
}

static void advise_on(const struct snapshot *snapshot, const struct snapshot_thread *thread,
                      struct notes *notes)
{
    stack_id head = stack_head(snapshot->profile, thread->stack);
    symbol_advise_on(snapshot->profile, profile_leaf(snapshot->profile, head), notes);
}

static struct error *run(const struct options *options, struct notes *notes, int *status)
{
    TRY(check_usage(options));
    CLEANUP(dump_outputs_deinit) dump_output_list outputs = {0};
    TRY(dump_outputs_init(&outputs, options));
    CLEANUP(snapshot_destroy_at_exit) struct snapshot *snapshot = NULL;
    TRY((options->operands.len ? load_files : dump_live)(options, notes, &snapshot));
    snapshot->only_language = options->selection.only_language;
    snapshot->profile->info.over_ns = options->over_ns ?: snapshot->profile->info.over_ns;
    vec_each(process, &snapshot->processes)
        process->command = options->selection.drops_commands ? 0 : process->command;

    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(snapshot);
    if (!judgement->groups.len)
        return explain_emptiness(snapshot);
    if (snapshot->crash.signal)
        advise_on(snapshot, snapshot_thread(snapshot, snapshot->crash.tid), notes);
    vec_each(finding, &judgement->findings)
        advise_on(snapshot, finding->example->seen, notes);
    print_notes(notes);
    TRY(dump_outputs_write(&outputs, options, judgement));
    *status = judgement_proves_deadlock(judgement) ? EXIT_DEADLOCK : 0;
    return NULL;
}

const struct command dump_command = {
    .name = "dump",
    .bit = FOR_DUMP,
    .summary = "what every thread is doing, and why a process hangs or has crashed",
    .usage = "[OPTIONS] -p PID | FILE [LATER_FILE]",
    .examples = "  pmp dump -p 812 | less         watch for a second; the verdict comes first\n"
                "  pmp dump -p 812 -o hang.json   save it; pmp dump hang.json shows it again\n"
                "  pmp dump core                  the same from a core file\n"
                "  pmp dump -p 812 -d 0 --json    one look; exit status 3 is a deadlock\n",
    .run = run,
};
