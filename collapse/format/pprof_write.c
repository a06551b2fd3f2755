// Writes pprof's profile.proto. Its location ids and string indexes are the profile's own.
#include "collapse/analysis/compact.h"
#include "collapse/analysis/name_tree.h"
#include "collapse/analysis/units.h"
#include "collapse/format/format.h"
#include "collapse/format/pprof.h"
#include "collapse/format/protobuf.h"

#include <math.h>

enum column { COLUMN_WEIGHT, COLUMN_CPU, COLUMN_WALL };

struct pprof {
    struct profile *profile; // a copy, to which the format's own strings are added
    FILE *file;
    struct text top, message, part; // three levels of nesting
    struct rounder rounder;
    enum column columns[3];
    size_t column_count;
    struct int_map mapping_ids; // by module
};

// Ends a field of the Profile message. Those can follow one another in any order.
static void flush(struct pprof *out, unsigned field)
{
    protobuf_put_message(&out->top, field, &out->message);
    fwrite_unlocked(out->top.data, 1, out->top.len, out->file);
    out->top.len = 0;
}

static void write_value_type(struct pprof *out, unsigned field, const char *type, const char *unit)
{
    protobuf_put_int(&out->message, VALUE_TYPE, profile_string(out->profile, type));
    protobuf_put_int(&out->message, VALUE_UNIT, profile_string(out->profile, unit));
    flush(out, field);
}

static void add_column(struct pprof *out, enum column column, const char *type, const char *unit)
{
    out->columns[out->column_count++] = column;
    write_value_type(out, PROFILE_SAMPLE_TYPE, type, unit);
}

// pprof shows the last type unless told otherwise, so that one must cover every sample.
static void write_types(struct pprof *out)
{
    const struct profile_info *info = &out->profile->info;
    const char *unit;
    out->rounder = rounder_for(out->profile, &unit);
    bool counts_samples = profile_counts_samples(out->profile);
    if (counts_samples && info->has_states && info->interval_ns) {
        add_column(out, COLUMN_WEIGHT, "samples", "count");
        add_column(out, COLUMN_CPU, "cpu", "nanoseconds");
        add_column(out, COLUMN_WALL, "wall", "nanoseconds");
    } else {
        if (info->has_cpu)
            add_column(out, COLUMN_CPU, "cpu", "nanoseconds");
        bool is_time = unit_ns(out->profile), is_space = strcmp(unit, "bytes") == 0;
        add_column(out, COLUMN_WEIGHT,
                   is_time    ? "time"
                   : is_space ? "space"
                              : unit,
                   is_time || is_space ? unit : "count");
    }
    if (counts_samples && info->interval_ns) {
        protobuf_put_int(&out->top, PROFILE_PERIOD, info->interval_ns);
        write_value_type(out, PROFILE_PERIOD_TYPE, "wall", "nanoseconds");
    }
}

static void add_label(struct pprof *out, const char *key, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_put_int(&out->part, TAG_KEY, profile_string(out->profile, key));
    protobuf_put_int(&out->part, field, value);
    protobuf_put_message(&out->message, SAMPLE_LABEL, &out->part);
}

static void write_sample(struct pprof *out, struct thread_key key, const struct run *run)
{
    struct profile *profile = out->profile;
    weight_t weight = rounder_next(&out->rounder, run->weight);
    weight_t wall_ns = weight * profile->info.interval_ns;
    bool uses_cpu = run->state == STATE_RUNNING && run->part != PART_QUEUED;
    weight_t cpu_ns = profile->info.has_cpu ? run->cpu_ns : uses_cpu ? wall_ns : 0;
    weight_t values[] = {[COLUMN_WEIGHT] = weight, [COLUMN_CPU] = cpu_ns, [COLUMN_WALL] = wall_ns};

    if (!run->stack)
        protobuf_put_varint(&out->part,
                            profile_named_frame(profile, FRAME_LABEL, FRAME_NAME_NO_STACK));
    for (stack_id at = run->stack; at; at = profile_parent(profile, at))
        protobuf_put_varint(&out->part, profile->stacks.data[at].frame);
    protobuf_put_message(&out->message, SAMPLE_LOCATION, &out->part);
    for (size_t i = 0; i < out->column_count; i++)
        protobuf_put_varint(&out->part, (int64_t)fminl(values[out->columns[i]], INT64_MAX));
    protobuf_put_message(&out->message, SAMPLE_VALUE, &out->part);

    add_label(out, "process", TAG_STRING, key.process_name);
    add_label(out, "pid", TAG_NUMBER, key.pid);
    bool is_task = key.kind == THREAD_IS_TASK;
    add_label(out, is_task ? "task" : "thread", TAG_STRING, key.name);
    add_label(out, is_task ? "task id" : "tid", TAG_NUMBER, key.tid);
    if (run->state != STATE_UNKNOWN)
        add_label(out, "state", TAG_STRING, profile_string(profile, thread_state_name(run->state)));
    if (run->part != PART_UNKNOWN)
        add_label(out, "part", TAG_STRING, profile_string(profile, running_part_name(run->part)));
    flush(out, PROFILE_SAMPLE);
}

// Every module is taken to be loaded at 0. The flags keep pprof from looking for the file.
static void write_mapping(struct pprof *out, uint32_t id, struct module module, uint64_t limit)
{
    // Readers take the name from the path.
    bool path_gives_name = strcmp(path_basename(profile_text(out->profile, module.path)),
                                  profile_text(out->profile, module.name)) == 0;
    protobuf_put_int(&out->message, MAPPING_ID, id);
    protobuf_put_int(&out->message, MAPPING_LIMIT, limit);
    protobuf_put_int(&out->message, MAPPING_FILE, path_gives_name ? module.path : module.name);
    protobuf_put_int(&out->message, MAPPING_BUILD_ID, module.build_id);
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
        protobuf_put_int(&out->message, flag, true);
    flush(out, PROFILE_MAPPING);
}

static bool is_library(const char *name)
{
    return strstr(name, ".so") || *name == '[';
}

// pprof takes the first mapping for the program, and complains if there is none. Parca needs the
// ids to count up from 1.
static void write_mappings(struct pprof *out)
{
    struct profile *profile = out->profile;
    CLEANUP(free_ptr) uint64_t *limits = mem_zeroed(profile->modules.len, sizeof(*limits));
    vec_each(frame, &profile->frames)
        if (frame->address >= limits[frame->module])
            limits[frame->module] = frame->address + 1;
    for (int libraries = 0; libraries < 2; libraries++) {
        for (module_id id = 1; id < profile->modules.len; id++) {
            if (is_library(profile_text(profile, profile->modules.data[id].name)) != libraries)
                continue;
            int_map_set(&out->mapping_ids, id, out->mapping_ids.count + 1);
            write_mapping(out, out->mapping_ids.count, profile->modules.data[id], limits[id]);
        }
    }
    if (profile->modules.len == 1)
        write_mapping(out, 1, (struct module){.name = profile_string(profile, "profile")}, 1);
}

// An inlined call gets a location of its own, since speedscope shows one line of each.
static void write_locations(struct pprof *out)
{
    CLEANUP(int_map_deinit) struct int_map functions = {0};
    for (frame_id id = 1; id < out->profile->frames.len; id++) {
        const struct frame *frame = &out->profile->frames.data[id];
        uint64_t key = (uint64_t)frame->file << 32 | frame->name;
        if (!int_map_get(&functions, key)) {
            int_map_set(&functions, key, functions.count + 1);
            protobuf_put_int(&out->message, FUNCTION_ID, functions.count);
            protobuf_put_int(&out->message, FUNCTION_NAME, frame->name);
            protobuf_put_int(&out->message, FUNCTION_FILE, frame->file);
            flush(out, PROFILE_FUNCTION);
        }
        protobuf_put_int(&out->message, LOCATION_ID, id);
        protobuf_put_int(&out->message, LOCATION_MAPPING,
                         int_map_get(&out->mapping_ids, frame->module));
        protobuf_put_int(&out->message, LOCATION_ADDRESS, frame->address);
        protobuf_put_int(&out->part, LINE_FUNCTION, int_map_get(&functions, key));
        protobuf_put_int(&out->part, LINE_NUMBER, frame->line);
        protobuf_put_message(&out->message, LOCATION_LINE, &out->part);
        flush(out, PROFILE_LOCATION);
    }
}

struct error *pprof_write(const struct profile *whole, FILE *file, struct notes *notes)
{
    (void)notes;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_compact(whole, false);
    const char *unit;
    weight_t total = profile_total(profile) * rounder_for(profile, &unit).scale;
    if (total > INT64_MAX)
        return error_new("%.0Lf %s are more than pprof can count", total, unit);

    struct pprof out = {.profile = profile, .file = file};
    protobuf_put_int(&out.top, PROFILE_TIME_NS, profile->info.start_unix_ns);
    protobuf_put_int(&out.top, PROFILE_DURATION_NS, profile->info.duration_ns);
    write_types(&out);
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            write_sample(&out, thread->key, run);
    write_mappings(&out);
    write_locations(&out);
    for (string_id id = 0; id < strings_count(&profile->strings); id++) {
        text_append(&out.message, profile_text(profile, id), strings_len(&profile->strings, id));
        flush(&out, PROFILE_STRING);
    }
    int_map_deinit(&out.mapping_ids);
    text_deinit(&out.top);
    text_deinit(&out.message);
    text_deinit(&out.part);
    return NULL;
}
