#include "pmp/cli/options.h"

#include "collapse/analysis/label.h"
#include "collapse/base/clock.h"
#include "collapse/base/text.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

static struct error *parse_whole(const char *text, long lowest, long highest, long *number)
{
    char *end;
    errno = 0;
    *number = strtol(text, &end, 10);
    if (end == text || *end || errno || *number < lowest || *number > highest)
        return error_usage("'%s' is not a whole number from %ld to %ld", text, lowest, highest);
    return NULL;
}

static struct error *each_item(struct options *options, const char *list,
                               struct error *(*add)(struct options *, const char *))
{
    CLEANUP(free_ptr) char *copy = mem_strdup(list);
    char *rest = copy;
    for (char *item; (item = strsep(&rest, ","));)
        TRY(add(options, item + strspn(item, " ")));
    return NULL;
}

static struct error *set_pid(struct options *options, const char *value)
{
    vec_push(&options->targets, value);
    return NULL;
}

static struct error *set_duration(struct options *options, const char *value)
{
    return duration_parse(value, false, &options->duration_ns);
}

static struct error *set_rate(struct options *options, const char *value)
{
    char *end;
    double hertz = strtod(value, &end);
    if ((*end && strcasecmp(end, "hz") != 0) || !(hertz >= 0.01 && hertz <= 10000))
        return error_usage("'%s' is not a rate from 0.01 to 10000", value);
    // Rounded down, so that a second holds all its ticks.
    options->interval_ns = (int64_t)(NS_PER_S / hertz);
    return NULL;
}

static struct error *set_interval(struct options *options, const char *value)
{
    TRY(duration_parse(value, true, &options->interval_ns));
    if (options->interval_ns < 100 * NS_PER_US || options->interval_ns > 100 * NS_PER_S)
        return error_usage("'%s' is not from 100us to 100s", value);
    return NULL;
}

static struct error *set_every(struct options *options, const char *value)
{
    TRY(duration_parse(value, false, &options->every_ns));
    if (options->every_ns < NS_PER_S)
        return error_usage("'%s' is under a second, so two files would get one name", value);
    return NULL;
}

static struct error *set_over(struct options *options, const char *value)
{
    TRY(duration_parse(value, false, &options->over_ns));
    if (options->over_ns < NS_PER_MS || options->over_ns > 3600 * NS_PER_S)
        return error_usage("'%s' is not from 1ms to 1h", value);
    return NULL;
}

static struct error *set_keep(struct options *options, const char *value)
{
    return parse_whole(value, 1, 1000000, &options->kept_events);
}

static struct error *set_exec(struct options *options, const char *value)
{
    options->on_file = value;
    return *value ? NULL : error_usage("the command is empty");
}

static struct error *set_when(struct options *options, const char *value)
{
    options->health_check = value;
    return *value ? NULL : error_usage("the command is empty");
}

static struct error *set_stops(struct options *options, const char *value)
{
    static const char *const names[] = {[STOPS_AUTO] = "auto",
                                        [STOPS_RUNNING] = "running",
                                        [STOPS_NEVER] = "never",
                                        [STOPS_ALL] = "all"};
    for (options->stops = 0; options->stops < ARRAY_LEN(names); options->stops++)
        if (strcmp(value, names[options->stops]) == 0)
            return NULL;
    return error_usage("'%s' is not one of auto, running, never, all", value);
}

static struct error *set_stop_all(struct options *options, const char *value)
{
    (void)value;
    options->stops = STOPS_ALL;
    return NULL;
}

static struct error *set_frames(struct options *options, const char *value)
{
    options->is_native = strcmp(value, "native") == 0;
    options->selection.only_language = strcmp(value, "language") == 0;
    if (!options->is_native && !options->selection.only_language && strcmp(value, "mixed") != 0)
        return error_usage("'%s' is not one of mixed, language, native", value);
    return NULL;
}

static struct error *set_max_depth(struct options *options, const char *value)
{
    return parse_whole(value, 1, 1000000, &options->max_depth);
}

static struct error *set_limit(struct options *options, const char *value)
{
    return parse_whole(value, 0, INT_MAX, &options->limit);
}

static struct error *set_stats(struct options *options, const char *value)
{
    options->stats_path = value;
    return NULL;
}

static struct error *set_output(struct options *options, const char *value)
{
    if (!*value)
        return error_usage("the file name is empty");
    vec_push(&options->outputs, value);
    return NULL;
}

static struct error *set_format(struct options *options, const char *value)
{
    options->format = format_by_name(value);
    if (options->format && options->format->write)
        return NULL;
    CLEANUP(text_deinit) struct text names = {0};
    for (const struct format *format = formats; format->name; format++)
        if (format->write)
            text_printf(&names, "%s%s", names.len ? ", " : "", format->name);
    return error_usage("cannot write '%s'; choose from %s", value, text_str(&names));
}

static struct error *set_from(struct options *options, const char *value)
{
    options->from = value;
    return NULL;
}

static struct error *check_directory(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return error_usage("'%s' is not a directory", path);
    return NULL;
}

static struct error *set_debug_dir(struct options *options, const char *value)
{
    vec_push(&options->debug_dirs, value);
    return check_directory(value);
}

static struct error *set_sysroot(struct options *options, const char *value)
{
    options->sysroot = value;
    return check_directory(value);
}

static struct error *set_exe(struct options *options, const char *value)
{
    struct stat status;
    options->exe = value;
    if (stat(value, &status) < 0 || !S_ISREG(status.st_mode))
        return error_usage("'%s' is not a file", value);
    return NULL;
}

static struct error *add_state(struct options *options, const char *name)
{
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++) {
        if (strcmp(name, thread_state_name(state)) == 0) {
            options->selection.states |= 1u << state;
            return NULL;
        }
    }
    for (enum running_part part = PART_CPU; part < PART_COUNT; part++) {
        if (strcmp(name, running_part_name(part)) == 0) {
            options->selection.parts |= 1u << part;
            return NULL;
        }
    }
    return error_usage("no state '%s'; choose from running, cpu, queued, sleeping, disk, stopped",
                       name);
}

static struct error *set_state(struct options *options, const char *value)
{
    return each_item(options, value, add_state);
}

static struct error *add_tid(struct options *options, const char *text)
{
    long tid;
    TRY(parse_whole(text, 1, LARGEST_TASK_ID, &tid));
    vec_push(&options->selection.tids, tid);
    return NULL;
}

static struct error *set_tid(struct options *options, const char *value)
{
    return each_item(options, value, add_tid);
}

static struct error *set_time(struct options *options, const char *value)
{
    struct selection *selection = &options->selection;
    const char *dots = strstr(value, "..");
    if (!dots)
        return error_usage("'%s' is not a range; write it like 2s..5s, 10s.. or ..500ms", value);
    CLEANUP(free_ptr) char *from = mem_copy(value, dots - value);
    selection->has_time = true;
    selection->from = (struct moment){0};
    selection->to = (struct moment){.ns = INT64_MAX};
    // An offset on either end alone holds for both, so `to` is read before and after `from`.
    long offset_s = 0;
    if (dots[2])
        TRY(moment_parse(dots + 2, &offset_s, &selection->to));
    if (*from)
        TRY(moment_parse(from, &offset_s, &selection->from));
    if (dots[2])
        TRY(moment_parse(dots + 2, &offset_s, &selection->to));
    if (!moment_may_follow(selection->to, selection->from))
        return error_usage("'%s' does not end after it starts", value);
    return NULL;
}

#define PATTERN_SETTER(list)                                                    \
    static struct error *set_##list(struct options *options, const char *value) \
    {                                                                           \
        return pattern_list_add(&options->selection.list, value);               \
    }
PATTERN_SETTER(threads)
PATTERN_SETTER(focus)
PATTERN_SETTER(ignore)
PATTERN_SETTER(hide)

static struct error *add_label(struct options *options, const char *name)
{
    unsigned label = label_by_name(name);
    if (!label)
        return error_usage("no label '%s'; choose from process, pid, thread, tid, syscall, kernel, "
                           "wait, holder, command, state, line, module, none",
                           name);
    options->labels |= label;
    return NULL;
}

static struct error *set_show(struct options *options, const char *value)
{
    return each_item(options, value, add_label);
}

static struct error *show_thread(struct options *options, const char *value)
{
    (void)value;
    return add_label(options, "thread");
}

static struct error *show_state(struct options *options, const char *value)
{
    (void)value;
    return add_label(options, "state");
}

#define FLAG(field) NULL, offsetof(struct options, field)

enum {
    RECORDERS = FOR_RECORD | FOR_WATCH,
    LIVE = RECORDERS | FOR_DUMP | FOR_TOP,
    READERS = FOR_REPORT | FOR_LOOKUP | FOR_COLLAPSE | FOR_DIFF | FOR_VIEW,
    PROFILES = RECORDERS | READERS,
    WRITERS = FOR_RECORD | FOR_COLLAPSE | FOR_DIFF,
    EVERY = LIVE | READERS,
};

// clang-format off
const struct option_row option_rows[] = {
    {"pid", 'p', "PID", LIVE, "process id or name; repeat it, or give a comma list", set_pid, 0},
    {"duration", 'd', "TIME", LIVE, "how long to watch: 30, 500ms, 2m", set_duration, 0},
    {"rate", 'F', "HZ", LIVE, "ticks a second (default 99; 19 for tasks and watch)", set_rate, 0},
    {"interval", 'i', "TIME", LIVE, "the rate as a period: 10ms", set_interval, 0},
    {"output", 'o', "FILE", WRITERS | FOR_DUMP | FOR_TOP | FOR_VIEW | FOR_WATCH,
     "write here; the name chooses the format", set_output, 0},
    {"format", 'f', "NAME", WRITERS | FOR_WATCH,
     "folded, html, svg, firefox, speedscope or pprof", set_format, 0},
    {"open", 0, NULL, WRITERS, "save a page and open it in the browser", FLAG(open)},
    {"children", 0, NULL, LIVE, "also sample descendants", FLAG(children)},
    {"no-children", 0, NULL, RECORDERS,
     "leave out a started command's descendants", FLAG(no_children)},
    {"tasks", 0, NULL, RECORDERS | FOR_TOP,
     "sample goroutines, Erlang processes or asyncio tasks", FLAG(tasks)},
    {"stops", 0, "WHEN", LIVE, "stop threads: auto (default), running, never, all", set_stops, 0},
    {"stop-all", 0, NULL, FOR_RECORD, "stop all threads together on each tick", set_stop_all, 0},
    {"every", 0, "TIME", FOR_RECORD, "one profile per period; put %t in -o", set_every, 0},
    {"over", 0, "TIME", RECORDERS | FOR_DUMP | FOR_REPORT | FOR_COLLAPSE | FOR_VIEW,
     "the shortest stall (default 500ms)", set_over, 0},
    {"when", 0, "COMMAND", FOR_WATCH, "a health check; failing or overrunning is an event", set_when, 0},
    {"keep", 0, "N", FOR_WATCH, "events whose files are kept (default 20)", set_keep, 0},
    {"exec", 0, "COMMAND", RECORDERS, "run it for each file, with $PMP_FILE and $PMP_EVENT", set_exec, 0},
    {"max-depth", 0, "N", LIVE, "frames to keep per stack (default 1024)", set_max_depth, 0},
    {"stats", 0, "FILE", FOR_RECORD, "write the summary as JSON", set_stats, 0},
    {"limit", 'n', "N", FOR_REPORT | FOR_LOOKUP | FOR_DIFF | FOR_TOP,
     "rows to show; 0 for all", set_limit, 0},
    {"tree", 0, NULL, FOR_REPORT, "show a call tree", FLAG(tree)},
    {"invert", 0, NULL, FOR_REPORT, "show a tree of callers", FLAG(invert)},
    {"stalls", 0, NULL, FOR_REPORT, "show the stalls, and who caused each", FLAG(stalls)},
    {"processes", 0, NULL, FOR_REPORT, "show which command line took the time", FLAG(processes)},
    {"json", 0, NULL, FOR_WATCH | FOR_DUMP | FOR_REPORT | FOR_LOOKUP | FOR_DIFF,
     "write JSON for scripts", FLAG(json)},
    {"from", 0, "NAME", READERS, "the input's format, if its content misleads", set_from, 0},
    {"exe", 0, "FILE", FOR_DUMP | READERS, "where a core's program is now", set_exe, 0},
    {"sysroot", 0, "DIR", FOR_DUMP | READERS, "the root in which a core's libraries are", set_sysroot, 0},
    {"debug-dir", 0, "DIR", EVERY, "also look for debug files here", set_debug_dir, 0},
    {"state", 0, "LIST", PROFILES | FOR_TOP,
     "keep running (cpu, queued), sleeping, disk, stopped", set_state, 0},
    {"thread", 0, "REGEX", EVERY, "keep threads with a matching name", set_threads, 0},
    {"tid", 0, "LIST", EVERY, "keep these threads", set_tid, 0},
    {"time", 0, "FROM..TO", PROFILES & ~FOR_WATCH,
     "keep a slice: 2s..5s, or 09:08:17..09:08:19 in UTC", set_time, 0},
    {"focus", 0, "REGEX", PROFILES | FOR_TOP, "keep samples with a matching frame", set_focus, 0},
    {"ignore", 0, "REGEX", PROFILES | FOR_TOP, "drop samples with a matching frame", set_ignore, 0},
    {"hide", 0, "REGEX", PROFILES | FOR_TOP, "remove matching frames", set_hide, 0},
    {"frames", 0, "WHICH", EVERY, "mixed (default), language or native", set_frames, 0},
    {"no-commands", 0, NULL, LIVE | FOR_REPORT | FOR_COLLAPSE | FOR_DIFF | FOR_VIEW,
     "leave out command lines, which may hold secrets", FLAG(selection.drops_commands)},
    {"show", 0, "LIST", PROFILES,
     "add labels, such as thread, wait, holder or line", set_show, 0},
    {"show-thread", 't', NULL, PROFILES, "the same as --show thread", show_thread, 0},
    {"show-state", 's', NULL, PROFILES, "the same as --show state", show_state, 0},
    {"quiet", 'q', NULL, EVERY, "no progress and no summary", FLAG(quiet)},
    {"help", 'h', NULL, EVERY, "show this help", FLAG(help)},
    {"version", 'V', NULL, EVERY, "show the version", FLAG(version)},
    {0},
};
// clang-format on

void option_choices(const struct option_row *row, struct text *choices)
{
    const char *comma = "";
    for (const struct format *format = formats; format->name; format++) {
        if ((row->set == set_format && format->write) || (row->set == set_from && format->read)) {
            text_printf(choices, "%s%s", comma, format->name);
            comma = ",";
        }
    }
    if (row->set == set_stops)
        text_printf(choices, "auto,running,never,all");
    if (row->set == set_frames)
        text_printf(choices, "mixed,language,native");
    if (row->set == set_state)
        text_printf(choices, "running,cpu,queued,sleeping,disk,stopped");
    if (row->set == set_show)
        text_printf(
            choices,
            "process,pid,thread,tid,syscall,kernel,wait,holder,command,state,line,module,none");
}

void options_init(struct options *options)
{
    *options = (struct options){.duration_ns = -1, .max_depth = 1024, .limit = -1};
}

void options_deinit(struct options *options)
{
    vec_deinit(&options->operands);
    vec_deinit(&options->targets);
    vec_deinit(&options->outputs);
    vec_deinit(&options->debug_dirs);
    selection_deinit(&options->selection);
}
