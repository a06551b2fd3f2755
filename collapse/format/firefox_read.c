// Reads the Firefox Profiler's processed format, as written by the browser, samply and pmp.
#include "collapse/base/clock.h"
#include "collapse/format/firefox_tables.h"
#include "collapse/profile/resolve.h"

#include <inttypes.h>
#include <math.h>

struct firefox {
    struct firefox_tables tables;
    int64_t ns_per_cpu_unit; // 0 if the unit is no time
    int64_t first_ns;
    bool has_unit;
    size_t stackless;
};

static void firefox_deinit(struct firefox *firefox)
{
    firefox_tables_deinit(&firefox->tables);
}

// A number, or a string like "19270.1", which is the second life of 19270.
static int32_t read_id(struct json value)
{
    return value.at ? reader_id(value.at + json_is_string(value)) : 0;
}

static thread_id read_identity(struct reader *reader, struct json thread)
{
    struct thread_key key = {
        .pid = read_id(json_get(thread, "pid")),
        .tid = read_id(json_get(thread, "tid")),
        .process_name = reader_string(reader, json_get(thread, "processName")),
        .name = reader_string(reader, json_get(thread, "name")),
    };
    return profile_thread(reader->profile, key);
}

static struct error *read_unit(struct firefox *firefox, struct json samples)
{
    struct profile *profile = firefox->tables.reader->profile;
    struct json type = json_get(samples, "weightType");
    string_id unit = profile_string(profile, json_equals(type, "tracing-ms") ? "milliseconds"
                                             : json_equals(type, "bytes")    ? "bytes"
                                                                             : "samples");
    if (firefox->has_unit && unit != profile->info.unit)
        return json_error(samples,
                          "one thread is in %s and another in %s, which cannot be combined",
                          profile_text(profile, profile->info.unit), profile_text(profile, unit));
    firefox->has_unit = true;
    profile->info.unit = unit;
    return NULL;
}

// A row that counts several samples stands for those since the row before it.
static void place_run(const struct profile *profile, struct run *run, int64_t time_ns,
                      int64_t previous_end_ns)
{
    int64_t interval_ns = profile->info.interval_ns;
    run->start_ns = time_ns;
    run->end_ns = time_ns + interval_ns;
    if (run->weight > 1 && time_ns > previous_end_ns && profile_counts_samples(profile))
        run->start_ns =
            reader_ns(fmaxl(time_ns - (run->weight - 1) * interval_ns, previous_end_ns));
}

static struct error *read_samples(struct firefox *firefox, struct json thread_value)
{
    enum { STACK, TIME, TIME_DELTA, WEIGHT, CPU };
    static const char *const columns[] = {"stack",  "time",           "timeDeltas",
                                          "weight", "threadCPUDelta", NULL};
    struct reader *reader = firefox->tables.reader;
    thread_id thread = read_identity(reader, thread_value);
    struct json_table table = json_table_open(thread_value, "samples", columns);
    long double time_ms = 0;
    for (int64_t end_ns = INT64_MAX; json_table_next(&table);) {
        firefox_state state = json_table_id(&table, STACK, &firefox->tables.stack_states);
        struct run run = {
            .stack = json_table_id(&table, STACK, &firefox->tables.stacks),
            .state = firefox_thread_state(state),
            .part = firefox_running_part(state),
            .weight = json_table_amount(&table, WEIGHT, 1, READER_MAX_WEIGHT),
            .cpu_ns =
                reader_ns(fmaxl(json_number(table.cells[CPU], 0), 0) * firefox->ns_per_cpu_unit),
        };
        reader->profile->info.has_cpu |= firefox->ns_per_cpu_unit && table.cells[CPU].at;
        if (reader->profile->info.has_times) {
            time_ms =
                json_number(table.cells[TIME], time_ms + json_number(table.cells[TIME_DELTA], 0));
            place_run(reader->profile, &run, reader_ns(time_ms * NS_PER_MS), end_ns);
            end_ns = run.end_ns;
            if (run.stack && run.start_ns < firefox->first_ns)
                firefox->first_ns = run.start_ns;
        }
        if (run.stack)
            reader_add(reader, thread, run);
        else
            firefox->stackless++;
    }
    return json_table_finish(&table);
}

static void read_meta(struct firefox *firefox, struct json meta)
{
    struct reader *reader = firefox->tables.reader;
    struct profile_info *info = &reader->profile->info;
    info->command = reader_string(reader, json_get(meta, "product"));
    info->interval_ns = reader_ns(fmaxl(json_number(json_get(meta, "interval"), 1), 0) * NS_PER_MS);
    info->has_times = reader->options.wants_times;
    json_string(json_get(json_get(meta, "sampleUnits"), "threadCPUDelta"), &reader->scratch);
    const char *cpu_unit = reader->scratch.data;
    firefox->ns_per_cpu_unit =
        strcmp(cpu_unit, "\xc2\xb5s") == 0 ? NS_PER_US : strcmp(cpu_unit, "ns") == 0;
}

static struct error *read_viewer_tables(struct reader *reader, struct json root)
{
    CLEANUP(firefox_deinit)
    struct firefox firefox = {.tables.reader = reader, .first_ns = READER_MAX_NS};
    struct json meta = json_get(root, "meta");
    read_meta(&firefox, meta);
    TRY(firefox_tables_read_shared(&firefox.tables, root));
    json_each(thread, json_get(root, "threads")) {
        struct json samples = json_get(thread, "samples");
        TRY(firefox_tables_read_thread(&firefox.tables, thread));
        if (json_first(json_get(samples, "stack")).at)
            TRY(read_unit(&firefox, samples));
        TRY(read_samples(&firefox, thread));
    }
    long double start_ns = json_number(json_get(meta, "startTime"), 0) * NS_PER_MS;
    if (firefox.first_ns < READER_MAX_NS)
        start_ns += start_ns > 0 ? firefox.first_ns : 0;
    reader->profile->info.start_unix_ns = start_ns > 0 && start_ns < INT64_MAX ? start_ns : 0;
    reader_settle_times(reader);
    if (firefox.stackless)
        reader_note(reader, "left out %zu sample%s with no stack, as the Firefox Profiler does",
                    firefox.stackless, plural(firefox.stackless));
    if (profile_has_unnamed_frames(reader->profile))
        firefox_apply_sidecar(reader);
    return NULL;
}

struct error *firefox_read(struct reader *reader)
{
    struct json root;
    TRY(reader_json(reader, &root));
    struct json meta = json_get(root, "meta"),
                number = json_get(meta, "preprocessedProfileVersion");
    int64_t version = json_int(number, -1);
    if (!meta.at || !json_is_array(json_get(root, "threads")))
        return json_error(root, "this is no Firefox profile: it needs \"meta\" and \"threads\"");
    if (!number.at)
        return json_error(meta, "this is a raw Gecko profile; open it in the Firefox Profiler and "
                                "save it from there");
    if (version < 0)
        return json_error(number, "the format's version is not a whole number");
    if (version < FIREFOX_OLDEST_VERSION)
        return json_error(number,
                          "pmp reads Firefox profiles from version %d on; open this one in "
                          "the Firefox Profiler and save it again",
                          FIREFOX_OLDEST_VERSION);
    if (version > FIREFOX_NEWEST_VERSION)
        reader_note(reader,
                    "version %" PRId64 " is newer than the %d that pmp knows; check the result",
                    version, FIREFOX_NEWEST_VERSION);

    // The viewer raises the version when it saves, and may have changed its own tables only.
    struct json extension = json_get(json_get(root, "pmp"), "version");
    if (extension.at && version == FIREFOX_WRITTEN_VERSION) {
        if (json_int(extension, 0) == FIREFOX_EXTENSION_VERSION ||
            json_int(extension, 0) == FIREFOX_SHARED_TRACKS_VERSION)
            return firefox_read_extension(reader, root);
        reader_note(reader, "a newer pmp wrote this, so system calls and exact times are not read");
    }
    reader->leaves_data_out = true;
    return read_viewer_tables(reader, root);
}
