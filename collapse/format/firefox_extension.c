// The members named "pmp" in a Firefox profile: the model's own tables, written and read exactly.
#include "collapse/format/firefox.h"

#include <float.h>
#include <math.h>

// With enough digits to tell any two long doubles apart.
static void put_weight(struct json_writer *json, const char *key, weight_t weight)
{
    if (weight == rintl(weight)) {
        json_put_number(json, key, weight);
        return;
    }
    char digits[64];
    snprintf(digits, sizeof(digits), "%.*Lg", LDBL_DECIMAL_DIG, weight);
    json_put_raw(json, key, digits);
}

static void put_address(struct json_writer *json, const char *key, const struct frame *frame)
{
    json_put_number(json, key, frame->has_address ? (long double)frame->address : NAN);
}

static void write_info(struct json_writer *json, const struct profile_info *info)
{
    json_put_int(json, "unit", info->unit);
    json_put_int(json, "command", info->command);
    json_put_int(json, "startUnixNs", info->start_unix_ns);
    json_put_int(json, "durationNs", info->duration_ns);
    json_put_int(json, "intervalNs", info->interval_ns);
    json_put_bool(json, "hasTimes", info->has_times);
    json_put_bool(json, "hasStates", info->has_states);
    if (info->has_parts)
        json_put_bool(json, "hasParts", true);
    json_put_bool(json, "hasCpu", info->has_cpu);
    json_put_bool(json, "hasWaits", info->has_waits);
    if (info->has_holders)
        json_put_bool(json, "hasHolders", true);
    if (info->over_ns)
        json_put_int(json, "overNs", info->over_ns);
    json_put_number(json, "ticks", info->ticks);
    json_put_number(json, "missedTicks", info->missed_ticks);
    json_put_number(json, "lost", info->lost);
    put_weight(json, "filtered", info->filtered);
}

static void write_awaited(struct json_writer *json, const struct profile *profile)
{
    const struct awaited *rows = profile->awaited.data + 1;
    size_t count = profile->awaited.len - 1;
    if (!count)
        return;
    json_begin_object(json, "awaited");
    FIREFOX_COLUMN(json, "kind", count, json_put_int, rows[row].kind);
    FIREFOX_COLUMN(json, "noun", count, json_put_int, rows[row].noun);
    FIREFOX_COLUMN(json, "object", count, json_put_int, rows[row].object);
    FIREFOX_COLUMN(json, "address", count, json_put_number, rows[row].address);
    FIREFOX_COLUMN(json, "holderPid", count, json_put_int, rows[row].holder_pid);
    FIREFOX_COLUMN(json, "holderTid", count, json_put_int, rows[row].holder_tid);
    FIREFOX_COLUMN(json, "holderName", count, json_put_int, rows[row].holder_name);
    FIREFOX_COLUMN(json, "inferred", count, json_put_int, rows[row].is_inferred);
    json_end_object(json);
}

void firefox_write_extension(struct json_writer *json, const struct profile *profile, int version)
{
    json_begin_object(json, "pmp");
    json_put_int(json, "version", version);
    write_info(json, &profile->info);

    // Row 0 of each table is implied.
    const struct module *modules = profile->modules.data + 1;
    size_t count = profile->modules.len - 1;
    json_begin_object(json, "modules");
    FIREFOX_COLUMN(json, "name", count, json_put_int, modules[row].name);
    FIREFOX_COLUMN(json, "path", count, json_put_int, modules[row].path);
    FIREFOX_COLUMN(json, "buildId", count, json_put_int, modules[row].build_id);
    json_end_object(json);

    const struct frame *frames = profile->frames.data + 1;
    count = profile->frames.len - 1;
    json_begin_object(json, "frames");
    FIREFOX_COLUMN(json, "name", count, json_put_int, frames[row].name);
    FIREFOX_COLUMN(json, "kind", count, json_put_int, frames[row].kind);
    FIREFOX_COLUMN(json, "module", count, json_put_int, frames[row].module);
    FIREFOX_COLUMN(json, "address", count, put_address, &frames[row]);
    FIREFOX_COLUMN(json, "file", count, json_put_int, frames[row].file);
    FIREFOX_COLUMN(json, "line", count, json_put_int, frames[row].line);
    FIREFOX_COLUMN(json, "inlineDepth", count, json_put_int, frames[row].inline_depth);
    json_end_object(json);

    const struct stack_node *stacks = profile->stacks.data + 1;
    count = profile->stacks.len - 1;
    json_begin_object(json, "stacks");
    FIREFOX_COLUMN(json, "frame", count, json_put_int, stacks[row].frame);
    FIREFOX_COLUMN(json, "parent", count, json_put_int, stacks[row].parent);
    json_end_object(json);
    write_awaited(json, profile);
    json_end_object(json);
}

static void write_thread(struct json_writer *json, const char *key, const struct profile *profile,
                         const struct thread *thread)
{
    json_begin_object(json, key);
    json_put_int(json, "pid", thread->key.pid);
    json_put_int(json, "tid", thread->key.tid);
    if (thread->key.kind == THREAD_IS_TASK)
        json_put_int(json, "task", 1);
    if (thread->parent)
        json_put_int(json, "ppid", thread->parent);
    json_put_int(json, "processName", thread->key.process_name);
    json_put_int(json, "name", thread->key.name);

    const struct run *runs = thread->runs.data;
    size_t count = thread->runs.len;
    json_begin_object(json, "runs");
    FIREFOX_COLUMN(json, "stack", count, json_put_int, runs[row].stack);
    FIREFOX_COLUMN(json, "wait", count, json_put_int, runs[row].wait);
    FIREFOX_COLUMN(json, "state", count, json_put_int, runs[row].state);
    if (profile->info.has_parts)
        FIREFOX_COLUMN(json, "part", count, json_put_int, runs[row].part);
    FIREFOX_COLUMN(json, "weight", count, put_weight, runs[row].weight);
    // Differences, which repeat and so compress.
    FIREFOX_COLUMN(json, "gapNs", count, json_put_int,
                   runs[row].start_ns - (row ? runs[row - 1].end_ns : 0));
    FIREFOX_COLUMN(json, "lengthNs", count, json_put_int, runs[row].end_ns - runs[row].start_ns);
    FIREFOX_COLUMN(json, "cpuNs", count, json_put_int, runs[row].cpu_ns);
    bool has_commands = false;
    vec_each(run, &thread->runs)
        has_commands |= run->command;
    if (profile->awaited.len > 1)
        FIREFOX_COLUMN(json, "awaited", count, json_put_int, runs[row].awaited);
    if (profile->info.has_holders)
        FIREFOX_COLUMN(json, "wakes", count, json_put_int, runs[row].wakes);
    if (has_commands)
        FIREFOX_COLUMN(json, "command", count, json_put_int, runs[row].command);
    json_end_object(json);
    json_end_object(json);
}

void firefox_write_thread_extension(struct json_writer *json, const struct profile *profile,
                                    const struct track *track)
{
    if (track->members.len == 1)
        return write_thread(json, "pmp", profile, track->members.data[0]);
    json_begin_array(json, "pmp");
    vec_each(member, &track->members)
        write_thread(json, NULL, profile, *member);
    json_end_array(json);
}

void firefox_write_own_tables(struct json_writer *json, const char *key,
                              const struct profile *profile)
{
    json_begin_object(json, key);
    json_begin_object(json, "shared");
    FIREFOX_COLUMN(json, "stringArray", strings_count(&profile->strings), json_put_string,
                   profile_text(profile, row));
    json_end_object(json);
    firefox_write_extension(json, profile, FIREFOX_EXTENSION_VERSION);
    json_begin_array(json, "threads");
    vec_each(thread, &profile->threads) {
        json_begin_object(json, NULL);
        write_thread(json, "pmp", profile, thread);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

struct extension {
    struct reader *reader;
    id_list strings, modules, frames, stacks, awaited;
};

static void extension_deinit(struct extension *extension)
{
    vec_deinit(&extension->strings);
    vec_deinit(&extension->modules);
    vec_deinit(&extension->frames);
    vec_deinit(&extension->stacks);
    vec_deinit(&extension->awaited);
}

static string_id get_string(const struct extension *extension, struct json object, const char *key)
{
    uint64_t index = json_int(json_get(object, key), -1);
    return index < extension->strings.len ? extension->strings.data[index] : 0;
}

static long double get_amount(struct json object, const char *key, long double most)
{
    return fminl(fmaxl(json_number(json_get(object, key), 0), 0), most);
}

static void read_info(struct extension *extension, struct json pmp)
{
    struct reader *reader = extension->reader;
    reader->profile->info = (struct profile_info){
        .unit = get_string(extension, pmp, "unit") ?: reader->profile->info.unit,
        .command = get_string(extension, pmp, "command"),
        .start_unix_ns = get_amount(pmp, "startUnixNs", INT64_MAX),
        .duration_ns = get_amount(pmp, "durationNs", READER_MAX_NS),
        .interval_ns = get_amount(pmp, "intervalNs", READER_MAX_NS),
        .has_times = json_is_true(json_get(pmp, "hasTimes")) && reader->options.wants_times,
        .has_states = json_is_true(json_get(pmp, "hasStates")),
        .has_parts = json_is_true(json_get(pmp, "hasParts")),
        .has_cpu = json_is_true(json_get(pmp, "hasCpu")),
        .has_waits = json_is_true(json_get(pmp, "hasWaits")),
        .has_holders = json_is_true(json_get(pmp, "hasHolders")),
        .over_ns = get_amount(pmp, "overNs", READER_MAX_NS),
        .ticks = get_amount(pmp, "ticks", UINT64_MAX),
        .missed_ticks = get_amount(pmp, "missedTicks", UINT64_MAX),
        .lost = get_amount(pmp, "lost", UINT64_MAX),
        .filtered = get_amount(pmp, "filtered", READER_MAX_WEIGHT),
    };
}

static struct error *read_modules(struct extension *extension, struct json pmp)
{
    enum { NAME, PATH, BUILD_ID };
    static const char *const columns[] = {"name", "path", "buildId", NULL};
    struct json_table table = json_table_open(pmp, "modules", columns);
    vec_push(&extension->modules, 0);
    while (json_table_next(&table)) {
        struct module module = {.name = json_table_id(&table, NAME, &extension->strings),
                                .path = json_table_id(&table, PATH, &extension->strings),
                                .build_id = json_table_id(&table, BUILD_ID, &extension->strings)};
        vec_push(&extension->modules, profile_module(extension->reader->profile, module));
    }
    return json_table_finish(&table);
}

static struct error *read_frames(struct extension *extension, struct json pmp)
{
    enum { NAME, KIND, MODULE, ADDRESS, SOURCE, LINE, DEPTH };
    static const char *const columns[] = {"name", "kind", "module",      "address",
                                          "file", "line", "inlineDepth", NULL};
    struct json_table table = json_table_open(pmp, "frames", columns);
    vec_push(&extension->frames, 0);
    while (json_table_next(&table)) {
        struct frame frame = {
            .name = json_table_id(&table, NAME, &extension->strings),
            .kind = json_table_amount(&table, KIND, 0, FRAME_KERNEL),
            .module = json_table_id(&table, MODULE, &extension->modules),
            .address = json_table_amount(&table, ADDRESS, 0, UINT64_MAX),
            .has_address = json_is_number(table.cells[ADDRESS]),
            .file = json_table_id(&table, SOURCE, &extension->strings),
            .line = json_table_amount(&table, LINE, 0, UINT32_MAX),
            .inline_depth = json_table_amount(&table, DEPTH, 0, UINT32_MAX),
        };
        vec_push(&extension->frames, profile_frame(extension->reader->profile, frame));
    }
    return json_table_finish(&table);
}

static struct error *read_stacks(struct extension *extension, struct json pmp)
{
    enum { FRAME, PARENT };
    static const char *const columns[] = {"frame", "parent", NULL};
    struct json_table table = json_table_open(pmp, "stacks", columns);
    vec_push(&extension->stacks, 0);
    while (json_table_next(&table)) {
        frame_id frame = json_table_id(&table, FRAME, &extension->frames);
        stack_id parent = json_table_id(&table, PARENT, &extension->stacks);
        if (!frame)
            json_table_refuse(&table, FRAME, "names no frame");
        vec_push(&extension->stacks, profile_stack(extension->reader->profile, parent, frame));
    }
    return json_table_finish(&table);
}

static struct error *read_awaited(struct extension *extension, struct json pmp)
{
    enum { KIND, NOUN, OBJECT, ADDRESS, PID, TID, NAME, INFERRED };
    static const char *const columns[] = {"kind",       "noun",      "object",
                                          "address",    "holderPid", "holderTid",
                                          "holderName", "inferred",  NULL};
    struct reader *reader = extension->reader;
    vec_push(&extension->awaited, 0);
    if (!json_get(pmp, "awaited").at)
        return NULL;
    struct json_table table = json_table_open(pmp, "awaited", columns);
    bool has_holder = false;
    while (json_table_next(&table)) {
        struct awaited awaited = {
            .kind = json_table_amount(&table, KIND, 0, AWAITED_KIND_COUNT - 1),
            .noun = json_table_id(&table, NOUN, &extension->strings),
            .object = json_table_id(&table, OBJECT, &extension->strings),
            .address = json_table_amount(&table, ADDRESS, 0, UINT64_MAX),
            .holder_pid = json_table_amount(&table, PID, 0, INT32_MAX),
            .holder_tid = json_table_amount(&table, TID, 0, INT32_MAX),
            .holder_name = json_table_id(&table, NAME, &extension->strings),
            .is_inferred = json_table_amount(&table, INFERRED, 0, 1),
        };
        has_holder |= awaited.holder_pid;
        vec_push(&extension->awaited, profile_awaited(reader->profile, awaited));
    }
    if (has_holder && reader->options.wants_holders)
        reader->profile->info.has_times = json_is_true(json_get(pmp, "hasTimes"));
    return json_table_finish(&table);
}

static struct error *read_thread(struct extension *extension, struct json pmp)
{
    struct profile *profile = extension->reader->profile;
    bool is_task = get_amount(pmp, "task", 1);
    struct thread_key key = {
        .kind = is_task ? THREAD_IS_TASK : THREAD_OF_KERNEL,
        .pid = get_amount(pmp, "pid", INT32_MAX),
        .tid = get_amount(pmp, "tid", is_task ? LARGEST_TASK_ID : INT32_MAX),
        .process_name = get_string(extension, pmp, "processName"),
        .name = get_string(extension, pmp, "name"),
    };
    thread_id thread = profile_thread(profile, key);
    profile->threads.data[thread].parent = get_amount(pmp, "ppid", INT32_MAX);

    enum { STACK, WAIT, STATE, WEIGHT, GAP, LENGTH, CPU, PART, AWAITED, WAKES, COMMAND };
    static const char *const columns[] = {"stack",   "wait",     "state",   "weight",
                                          "gapNs",   "lengthNs", "cpuNs",   "part",
                                          "awaited", "wakes",    "command", NULL};
    struct json_table table = json_table_open(pmp, "runs", columns);
    for (struct run run = {0}; json_table_next(&table);) {
        run.stack = json_table_id(&table, STACK, &extension->stacks);
        run.wait = json_table_id(&table, WAIT, &extension->stacks);
        run.state = (int)json_table_amount(&table, STATE, 0, STATE_COUNT - 1);
        run.part = (int)json_table_amount(&table, PART, 0, PART_COUNT - 1);
        if (run.state != STATE_RUNNING || !profile->info.has_parts)
            run.part = PART_UNKNOWN;
        run.weight = json_table_amount(&table, WEIGHT, 1, READER_MAX_WEIGHT);
        run.start_ns = reader_ns(run.end_ns + json_number(table.cells[GAP], 0));
        run.end_ns = reader_ns(run.start_ns + json_table_amount(&table, LENGTH, 0, INT64_MAX));
        run.cpu_ns = json_table_amount(&table, CPU, 0, INT64_MAX);
        run.awaited = json_table_id(&table, AWAITED, &extension->awaited);
        run.wakes = json_table_amount(&table, WAKES, 0, UINT32_MAX);
        run.command = json_table_id(&table, COMMAND, &extension->strings);
        if (run.start_ns < 0)
            json_table_refuse(&table, GAP, "leads to a time before the start");
        profile_add_run(profile, thread, run);
    }
    return json_table_finish(&table);
}

struct error *firefox_read_own_tables(struct reader *reader, struct json root, id_list *stacks)
{
    CLEANUP(extension_deinit) struct extension extension = {.reader = reader};
    json_each(string, json_get(json_get(root, "shared"), "stringArray"))
        vec_push(&extension.strings, reader_string(reader, string));
    struct json pmp = json_get(root, "pmp");
    read_info(&extension, pmp);
    TRY(read_modules(&extension, pmp));
    TRY(read_frames(&extension, pmp));
    TRY(read_stacks(&extension, pmp));
    TRY(read_awaited(&extension, pmp));
    json_each(thread, json_get(root, "threads")) {
        struct json own = json_get(thread, "pmp");
        if (json_is_array(own) && json_first(own).at) {
            json_each(member, own)
                TRY(read_thread(&extension, member));
        } else if (own.at) {
            TRY(read_thread(&extension, own));
        } else if (json_first(json_get(json_get(thread, "samples"), "stack")).at) {
            // The viewer needs a thread, so a profile with none is given an empty one.
            return json_error(thread, "this thread lacks the member \"pmp\" that the file has");
        }
    }
    profile_sort_runs(reader->profile);
    *stacks = extension.stacks;
    extension.stacks = (id_list){0};
    return NULL;
}

struct error *firefox_read_extension(struct reader *reader, struct json root)
{
    CLEANUP(vec_deinit) id_list stacks = {0};
    return firefox_read_own_tables(reader, root, &stacks);
}
