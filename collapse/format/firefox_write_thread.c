// Writes one thread of a Firefox profile, which has stack, frame and function tables of its own.
#include "collapse/analysis/units.h"
#include "collapse/base/clock.h"
#include "collapse/format/firefox.h"

#include <inttypes.h>
#include <math.h>

// However long a run is, it takes at most this many rows: enough for a selection in the viewer's
// timeline to get about its share.
enum { MAX_ROWS_PER_RUN = 8 };

// Rows count from 1 here, so that 0 is none, and from 0 in the file.
struct tables {
    const struct profile *profile;
    bool is_shared;
    VEC(struct sample_row {
        weight_t weight;
        int64_t time_ns;
        int64_t cpu_ns;
        uint32_t stack;
    })
    samples;
    VEC(struct stack_row {
        uint32_t prefix;
        uint32_t frame;
    }) stacks;
    VEC(struct frame_row {
        const struct frame *frame;
        uint32_t func;
        firefox_state state;
    })
    frames;
    VEC(struct func_row {
        const struct frame *frame;
        uint32_t resource;
    })
    funcs;
    VEC(module_id) resources;
    struct int_map sample_rows, stack_rows, frame_rows, func_rows, resource_rows;
    VEC(stack_id) path;
};

static void tables_deinit(struct tables *tables)
{
    vec_deinit(&tables->samples);
    vec_deinit(&tables->stacks);
    vec_deinit(&tables->frames);
    vec_deinit(&tables->funcs);
    vec_deinit(&tables->resources);
    vec_deinit(&tables->path);
    int_map_deinit(&tables->sample_rows);
    int_map_deinit(&tables->stack_rows);
    int_map_deinit(&tables->frame_rows);
    int_map_deinit(&tables->func_rows);
    int_map_deinit(&tables->resource_rows);
}

static uint32_t resource_row(struct tables *tables, module_id module)
{
    if (module && !int_map_get(&tables->resource_rows, module)) {
        vec_push(&tables->resources, module);
        int_map_set(&tables->resource_rows, module, tables->resources.len);
    }
    return int_map_get(&tables->resource_rows, module);
}

static uint32_t func_row(struct tables *tables, const struct frame *frame)
{
    uint64_t key = (uint64_t)frame->module << 32 | frame->name;
    if (!int_map_get(&tables->func_rows, key)) {
        vec_push(&tables->funcs, (struct func_row){frame, resource_row(tables, frame->module)});
        int_map_set(&tables->func_rows, key, tables->funcs.len);
    }
    return int_map_get(&tables->func_rows, key);
}

// A sample takes its leaf's category, so a leaf has a row for each state.
static uint64_t state_key(uint32_t id, firefox_state state)
{
    return (uint64_t)id * FIREFOX_STATE_COUNT + state;
}

static uint32_t frame_row(struct tables *tables, frame_id id, firefox_state state)
{
    if (!int_map_get(&tables->frame_rows, state_key(id, state))) {
        const struct frame *frame = &tables->profile->frames.data[id];
        vec_push(&tables->frames, (struct frame_row){frame, func_row(tables, frame), state});
        int_map_set(&tables->frame_rows, state_key(id, state), tables->frames.len);
    }
    return int_map_get(&tables->frame_rows, state_key(id, state));
}

static uint32_t stack_row(struct tables *tables, stack_id id, firefox_state leaf_state)
{
    uint32_t row = 0;
    for (firefox_state state = leaf_state; id; state = 0) {
        row = int_map_get(&tables->stack_rows, state_key(id, state));
        if (row)
            break;
        vec_push(&tables->path, id);
        id = profile_parent(tables->profile, id);
    }
    while (tables->path.len) {
        id = tables->path.data[--tables->path.len];
        firefox_state state = tables->path.len ? 0 : leaf_state;
        frame_id frame = tables->profile->stacks.data[id].frame;
        vec_push(&tables->stacks, (struct stack_row){row, frame_row(tables, frame, state)});
        row = tables->stacks.len;
        int_map_set(&tables->stack_rows, state_key(id, state), row);
    }
    return row;
}

static void add_row(struct tables *tables, struct sample_row row)
{
    uint64_t key = hash_u64(row.time_ns) + row.stack;
    size_t known = tables->is_shared ? int_map_get(&tables->sample_rows, key) : 0;
    if (known) {
        tables->samples.data[known - 1].weight += row.weight;
        tables->samples.data[known - 1].cpu_ns += row.cpu_ns;
        return;
    }
    if (tables->is_shared)
        int_map_set(&tables->sample_rows, key, tables->samples.len + 1);
    // Merged profiles can overlap, and the viewer needs its rows in order.
    else if (tables->samples.len && row.time_ns < vec_last(&tables->samples)->time_ns)
        row.time_ns = vec_last(&tables->samples)->time_ns;
    vec_push(&tables->samples, row);
}

static int compare_rows(const void *left, const void *right)
{
    const struct sample_row *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->stack, b->stack);
}

// Each row carries the samples, and the CPU time, since the row before it.
static void add_rows(struct tables *tables, const struct run *run, bool counts_samples)
{
    uint32_t stack = stack_row(tables, run->stack, firefox_state_of(run->state, run->part));
    bool splits = counts_samples && run->weight > 1 && run->weight == rintl(run->weight);
    int rows = splits ? (int)fminl(run->weight, MAX_ROWS_PER_RUN) : 1;
    weight_t done = 0;
    int64_t cpu_done_ns = 0;
    for (int i = 0; i < rows; i++) {
        weight_t until = splits ? 1 + floorl((run->weight - 1) * i / (rows - 1)) : run->weight;
        int64_t cpu_ns = reader_ns(run->cpu_ns * (until / run->weight));
        long double into_ns =
            splits ? (until - 1) / run->weight * (run->end_ns - run->start_ns) : 0;
        int64_t time_ns = reader_ns(run->start_ns + into_ns);
        add_row(tables, (struct sample_row){until - done, time_ns, cpu_ns - cpu_done_ns, stack});
        done = until;
        cpu_done_ns = cpu_ns;
    }
}

static void add_runs(struct tables *tables, const struct thread *thread)
{
    const struct profile *profile = tables->profile;
    bool counts_samples = profile_counts_samples(profile);
    int64_t step_ns = unit_ns(profile) ?: profile->info.interval_ns ?: NS_PER_MS, clock_ns = 0;
    bool weight_is_time = counts_samples || unit_ns(profile);
    vec_each(original, &thread->runs) {
        struct run run = *original;
        // The viewer cannot do without times, so such runs are laid end to end.
        if (!profile->info.has_times) {
            run.start_ns = clock_ns;
            run.end_ns = clock_ns =
                reader_ns(clock_ns + step_ns * (weight_is_time ? run.weight : 1));
        }
        add_rows(tables, &run, counts_samples);
    }
}

static void put_row(struct json_writer *json, const char *key, uint32_t row)
{
    json_put_number(json, key, row ? row - 1.0L : NAN);
}

static void put_unless_zero(struct json_writer *json, const char *key, uint32_t value)
{
    json_put_number(json, key, value ? (long double)value : NAN);
}

// To the microsecond. printf would take most of the time that writing the file does.
static void put_ms(struct json_writer *json, const char *key, int64_t ns)
{
    char digits[32], *at = digits + sizeof(digits);
    *--at = '\0';
    uint64_t us = ns < 0 ? 0 : ns / NS_PER_US;
    for (int place = 0; us || place < 4; place++, us /= 10) {
        if (place == 3)
            *--at = '.';
        *--at = (char)('0' + us % 10);
    }
    json_put_raw(json, key, at);
}

static void end_table(struct json_writer *json, size_t length)
{
    json_put_int(json, "length", (int64_t)length);
    json_end_object(json);
}

static void write_samples(struct json_writer *json, const struct tables *tables)
{
    const struct profile *profile = tables->profile;
    const struct sample_row *rows = tables->samples.data;
    size_t count = tables->samples.len;
    weight_t scale = unit_ns(profile) ? (weight_t)unit_ns(profile) / NS_PER_MS : 1;
    bool is_bytes = strcmp(profile_text(profile, profile->info.unit), "bytes") == 0;
    json_begin_object(json, "samples");
    FIREFOX_COLUMN(json, "stack", count, put_row, rows[row].stack);
    FIREFOX_COLUMN(json, "time", count, put_ms, rows[row].time_ns);
    FIREFOX_COLUMN(json, "weight", count, json_put_number, rows[row].weight * scale);
    json_put_string(json, "weightType",
                    unit_ns(profile) ? "tracing-ms"
                    : is_bytes       ? "bytes"
                                     : "samples");
    if (profile->info.has_cpu)
        FIREFOX_COLUMN(json, "threadCPUDelta", count, json_put_int, rows[row].cpu_ns);
    end_table(json, count);
}

static void put_category(struct json_writer *json, const char *key, firefox_state both)
{
    enum thread_state state = firefox_thread_state(both);
    put_unless_zero(json, key,
                    state > STATE_RUNNING ? FIREFOX_BLOCKED
                    : state               ? FIREFOX_RUNNING
                                          : 0);
}

static void put_subcategory(struct json_writer *json, const char *key, firefox_state both)
{
    put_row(json, key, firefox_thread_state(both) + firefox_running_part(both));
}

// An address that JavaScript cannot hold exactly is left out.
static int64_t viewer_address(const struct frame *frame)
{
    return frame->has_address && frame->address < UINT64_C(1) << 53 ? (int64_t)frame->address : -1;
}

static void write_frames(struct json_writer *json, const struct tables *tables)
{
    const struct frame_row *rows = tables->frames.data;
    size_t count = tables->frames.len;
    json_begin_object(json, "frameTable");
    FIREFOX_COLUMN(json, "func", count, put_row, rows[row].func);
    FIREFOX_COLUMN(json, "category", count, put_category, rows[row].state);
    FIREFOX_COLUMN(json, "subcategory", count, put_subcategory, rows[row].state);
    FIREFOX_COLUMN(json, "address", count, json_put_int, viewer_address(rows[row].frame));
    FIREFOX_COLUMN(json, "inlineDepth", count, json_put_int, rows[row].frame->inline_depth);
    FIREFOX_COLUMN(json, "line", count, put_unless_zero, rows[row].frame->line);
    FIREFOX_COLUMN(json, "nativeSymbol", count, json_put_raw, "null");
    FIREFOX_COLUMN(json, "innerWindowID", count, json_put_raw, "null");
    FIREFOX_COLUMN(json, "column", count, json_put_raw, "null");
    end_table(json, count);
}

static void write_funcs(struct json_writer *json, const struct tables *tables)
{
    const struct func_row *rows = tables->funcs.data;
    size_t count = tables->funcs.len;
    json_begin_object(json, "funcTable");
    FIREFOX_COLUMN(json, "name", count, json_put_int, rows[row].frame->name);
    FIREFOX_COLUMN(json, "resource", count, json_put_int, (int64_t)rows[row].resource - 1);
    FIREFOX_COLUMN(json, "fileName", count, put_unless_zero, rows[row].frame->file);
    FIREFOX_COLUMN(json, "isJS", count, json_put_bool, false);
    FIREFOX_COLUMN(json, "relevantForJS", count, json_put_bool, false);
    FIREFOX_COLUMN(json, "lineNumber", count, json_put_raw, "null");
    FIREFOX_COLUMN(json, "columnNumber", count, json_put_raw, "null");
    end_table(json, count);
}

static void write_other_tables(struct json_writer *json, const struct tables *tables)
{
    size_t count = tables->stacks.len;
    json_begin_object(json, "stackTable");
    FIREFOX_COLUMN(json, "frame", count, put_row, tables->stacks.data[row].frame);
    FIREFOX_COLUMN(json, "prefix", count, put_row, tables->stacks.data[row].prefix);
    end_table(json, count);

    const module_id *modules = tables->resources.data;
    count = tables->resources.len;
    json_begin_object(json, "resourceTable");
    FIREFOX_COLUMN(json, "name", count, json_put_int,
                   tables->profile->modules.data[modules[row]].name);
    FIREFOX_COLUMN(json, "lib", count, put_row, modules[row]);
    FIREFOX_COLUMN(json, "host", count, json_put_raw, "null");
    FIREFOX_COLUMN(json, "type", count, json_put_int, 1);
    end_table(json, count);

    json_put_raw(json, "nativeSymbols",
                 "{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],\"length\":0}");
    json_put_raw(json, "markers",
                 "{\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],\"phase\":[],"
                 "\"category\":[],\"length\":0}");
}

static void write_identity(struct json_writer *json, const struct profile *profile,
                           const struct track *track, uint64_t life)
{
    const struct thread *thread = track->members.data[0];
    struct thread_key key = thread->key;
    CLEANUP(free_ptr) char *pid = mem_printf("%d", key.pid);
    CLEANUP(text_deinit) struct text name = {0};
    if (track->members.len > 1)
        track_describe(&name, profile, track);
    else if (key.name || !key.tid)
        text_printf(&name, "%s", key.name ? profile_text(profile, key.name) : "all");
    else
        text_printf(&name, "tid %" PRId64, key.tid);
    json_put_string(json, "name", text_str(&name));
    if (key.process_name)
        json_put_string(json, "processName", profile_text(profile, key.process_name));
    json_put_bool(json, "isMainThread", key.tid && key.tid == key.pid && !life);
    json_put_string(json, "processType", "default");
    json_put_string(json, "pid", pid);
    // The viewer needs distinct ids.
    CLEANUP(free_ptr)
    char *tid = mem_printf(life ? "\"%" PRId64 ".%ju\"" : "%" PRId64, key.tid, (uintmax_t)life);
    json_put_raw(json, "tid", tid);
    json_put_int(json, "processStartupTime", 0);
    json_put_null(json, "processShutdownTime");
    bool has_start = thread->runs.len && track->members.len == 1;
    put_ms(json, "registerTime", has_start ? thread->runs.data[0].start_ns : 0);
    json_put_null(json, "unregisterTime");
    json_put_raw(json, "pausedRanges", "[]");
}

void firefox_write_thread(struct json_writer *json, const struct profile *profile,
                          const struct track *track, uint64_t life)
{
    CLEANUP(tables_deinit) struct tables tables = {profile, .is_shared = track->members.len > 1};
    vec_each(member, &track->members)
        add_runs(&tables, *member);
    if (tables.is_shared)
        vec_sort(&tables.samples, compare_rows);
    json_begin_object(json, NULL);
    write_identity(json, profile, track, life);
    write_samples(json, &tables);
    write_frames(json, &tables);
    write_funcs(json, &tables);
    write_other_tables(json, &tables);
    if (tables.samples.len)
        firefox_write_thread_extension(json, profile, track);
    json_end_object(json);
}
