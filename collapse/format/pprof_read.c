// Reads pprof's profile.proto. Its fields come in any order, so each kind is read in a pass of its
// own, after those that it refers to.
#include "collapse/format/pprof.h"
#include "collapse/format/protobuf.h"
#include "collapse/format/reader.h"

// One byte of a sample can stand for any number of inlined frames.
enum { MAX_FRAMES_PER_BYTE = 32 };

typedef VEC(uint64_t) int_list;

struct pprof {
    struct reader *reader;
    struct profile *profile;
    struct bytes whole;
    const char *fault; // what is wrong with the field that is being read

    VEC(string_id) strings;
    VEC(struct value_type {
        string_id type;
        string_id unit;
    })
    types;
    size_t weight_column, cpu_column;
    bool period_is_ns;
    VEC(struct mapping {
        module_id module;
        uint64_t start;
        uint64_t file_offset;
    })
    mappings;
    struct int_map mapping_rows, functions; // by id: a row plus one; a frame
    struct int_map locations;               // by id: where its frames start, plus one
    frame_list location_frames;             // innermost first, each list ended by 0

    size_t frames_read;
    int_list location_ids, values;
    frame_list frames;
};

static void pprof_deinit(struct pprof *in)
{
    vec_deinit(&in->strings);
    vec_deinit(&in->types);
    vec_deinit(&in->mappings);
    int_map_deinit(&in->mapping_rows);
    int_map_deinit(&in->functions);
    int_map_deinit(&in->locations);
    vec_deinit(&in->location_frames);
    vec_deinit(&in->location_ids);
    vec_deinit(&in->values);
    vec_deinit(&in->frames);
}

// Text can pass for a few fields, but has no control codes in them.
bool pprof_owns_head(struct reader *reader)
{
    struct cursor in = cursor_at(input_head(reader->input), 0);
    size_t fields = 0, end = 0;
    for (struct protobuf_field field; fields < 16 && protobuf_next(&in, &field); fields++) {
        bool is_message = field.number <= PROFILE_STRING || field.number == PROFILE_PERIOD_TYPE;
        if (field.number >= PROFILE_FIELDS || (is_message && !field.has_bytes))
            break;
        end = in.offset;
    }
    for (size_t i = 0; fields >= 2 && i < end; i++)
        if (in.in.data[i] < '\a')
            return true;
    return false;
}

static void read_ints(struct pprof *in, struct bytes message, uint64_t *values, size_t count)
{
    if (!protobuf_read_ints(message, values, count))
        in->fault = "a message is damaged";
}

static string_id find_string(struct pprof *in, uint64_t index)
{
    if (index < in->strings.len)
        return in->strings.data[index];
    in->fault = "a string is missing; the file may be cut short";
    return 0;
}

static bool is_text(const struct pprof *in, string_id id, const char *text)
{
    return strcmp(profile_text(in->profile, id), text) == 0;
}

static void read_string(struct pprof *in, struct bytes text)
{
    if (!in->strings.len && text.size)
        in->fault = "the first string is not empty";
    vec_push(&in->strings, profile_string_n(in->profile, (const char *)text.data, text.size));
}

static void read_type(struct pprof *in, struct bytes message)
{
    uint64_t fields[VALUE_FIELDS];
    read_ints(in, message, fields, VALUE_FIELDS);
    vec_push(&in->types, (struct value_type){find_string(in, fields[VALUE_TYPE]),
                                             find_string(in, fields[VALUE_UNIT])});
}

static void read_period_type(struct pprof *in, struct bytes message)
{
    uint64_t fields[VALUE_FIELDS];
    read_ints(in, message, fields, VALUE_FIELDS);
    in->period_is_ns = is_text(in, find_string(in, fields[VALUE_UNIT]), "nanoseconds");
}

static void read_mapping(struct pprof *in, struct bytes message)
{
    uint64_t fields[MAPPING_FIELDS];
    read_ints(in, message, fields, MAPPING_FIELDS);
    module_id module = reader_module(in->reader, find_string(in, fields[MAPPING_FILE]),
                                     find_string(in, fields[MAPPING_BUILD_ID]));
    vec_push(&in->mappings,
             (struct mapping){module, fields[MAPPING_START], fields[MAPPING_FILE_OFFSET]});
    int_map_set(&in->mapping_rows, fields[MAPPING_ID], in->mappings.len);
}

static void read_function(struct pprof *in, struct bytes message)
{
    uint64_t fields[FUNCTION_FIELDS];
    read_ints(in, message, fields, FUNCTION_FIELDS);
    struct frame frame = {.name = find_string(in, fields[FUNCTION_NAME])
                                      ?: find_string(in, fields[FUNCTION_SYSTEM_NAME]),
                          .file = find_string(in, fields[FUNCTION_FILE])};
    int_map_set(&in->functions, fields[FUNCTION_ID], reader_frame(in->reader, frame));
}

static void add_lines(struct pprof *in, struct bytes location, struct frame place)
{
    struct protobuf_field field;
    for (struct cursor at = cursor_at(location, 0); protobuf_next(&at, &field);)
        place.inline_depth += field.number == LOCATION_LINE;
    for (struct cursor at = cursor_at(location, 0); protobuf_next(&at, &field);) {
        if (field.number != LOCATION_LINE)
            continue;
        uint64_t fields[LINE_FIELDS];
        read_ints(in, field.bytes, fields, LINE_FIELDS);
        frame_id function = int_map_get(&in->functions, fields[LINE_FUNCTION]);
        if (!function && fields[LINE_FUNCTION])
            in->fault = "a location refers to a function that does not exist";
        place.name = in->profile->frames.data[function].name;
        place.file = in->profile->frames.data[function].file;
        place.line = fields[LINE_NUMBER] <= UINT32_MAX ? fields[LINE_NUMBER] : 0;
        place.inline_depth--;
        vec_push(&in->location_frames, reader_frame(in->reader, place));
    }
}

static void read_location(struct pprof *in, struct bytes message)
{
    uint64_t fields[LOCATION_FIELDS];
    read_ints(in, message, fields, LOCATION_FIELDS);
    uint64_t row = int_map_get(&in->mapping_rows, fields[LOCATION_MAPPING]);
    struct mapping mapping = row ? in->mappings.data[row - 1] : (struct mapping){0};
    uint64_t file_offset = fields[LOCATION_ADDRESS] - mapping.start + mapping.file_offset;
    // Only in a file's first segment is an offset sure to be an address; elsewhere, naming it from
    // the file could give a wrong name.
    struct frame place = {.module = mapping.module,
                          .has_address = fields[LOCATION_ADDRESS] && !mapping.file_offset};
    place.address = place.has_address ? file_offset : 0;

    size_t first = in->location_frames.len;
    add_lines(in, message, place);
    if (in->location_frames.len == first) {
        frame_id unnamed = reader_unnamed_frame(in->reader, mapping.module, file_offset);
        place.name = in->profile->frames.data[unnamed].name;
        vec_push(&in->location_frames, reader_frame(in->reader, place));
    }
    vec_push(&in->location_frames, 0);
    int_map_set(&in->locations, fields[LOCATION_ID], first + 1);
}

// A repeated integer may be packed or not.
static void append_ints(struct pprof *in, const struct protobuf_field *field, int_list *list)
{
    if (!field->has_bytes)
        vec_push(list, field->value);
    struct cursor packed = cursor_at(field->bytes, 0);
    while (cursor_remaining(&packed))
        vec_push(list, cursor_uleb(&packed));
    if (packed.failed)
        in->fault = "a sample is damaged";
}

static void read_label(struct pprof *in, struct bytes message, struct thread_key *key,
                       struct run *run)
{
    uint64_t fields[TAG_FIELDS];
    read_ints(in, message, fields, TAG_FIELDS);
    string_id name = find_string(in, fields[TAG_KEY]), text = find_string(in, fields[TAG_STRING]);
    int32_t id = fields[TAG_NUMBER] <= INT32_MAX ? (int32_t)fields[TAG_NUMBER] : 0;
    if (is_text(in, name, "thread") || is_text(in, name, "thread name"))
        key->name = text;
    else if (is_text(in, name, "process"))
        key->process_name = text;
    else if (is_text(in, name, "tid"))
        key->tid = id;
    else if (is_text(in, name, "task"))
        *key = (struct thread_key){key->tid, key->pid, THREAD_IS_TASK, key->process_name, text};
    else if (is_text(in, name, "task id"))
        reader_set_task(key, fields[TAG_NUMBER]);
    else if (is_text(in, name, "pid"))
        key->pid = id;
    for (enum thread_state state = 0; is_text(in, name, "state") && state < STATE_COUNT; state++)
        if (is_text(in, text, thread_state_name(state)))
            run->state = state;
    for (enum running_part part = 0; is_text(in, name, "part") && part < PART_COUNT; part++)
        if (is_text(in, text, running_part_name(part)))
            run->part = part;
}

static stack_id find_stack(struct pprof *in)
{
    in->frames.len = 0;
    vec_each(id, &in->location_ids) {
        uint64_t row = int_map_get(&in->locations, *id);
        if (!row)
            in->fault = "a sample refers to a location that does not exist";
        for (; row && in->location_frames.data[row - 1] && !in->fault; row++) {
            vec_push(&in->frames, in->location_frames.data[row - 1]);
            if (++in->frames_read / MAX_FRAMES_PER_BYTE > in->whole.size)
                in->fault = "the stacks are over the limit of 32 frames for each byte of the file";
        }
    }
    return reader_stack(in->reader, &in->frames);
}

static void read_sample(struct pprof *in, struct bytes message)
{
    struct thread_key key = {0};
    struct run run = {0};
    in->location_ids.len = in->values.len = 0;
    struct cursor at = cursor_at(message, 0);
    for (struct protobuf_field field; protobuf_next(&at, &field);) {
        if (field.number == SAMPLE_LABEL)
            read_label(in, field.bytes, &key, &run);
        else if (field.number == SAMPLE_LOCATION || field.number == SAMPLE_VALUE)
            append_ints(in, &field, field.number == SAMPLE_VALUE ? &in->values : &in->location_ids);
    }
    if (at.failed || in->values.len != in->types.len)
        in->fault = "a sample is damaged, or lacks a value for each sample type";
    else if (in->values.data[in->weight_column] > INT64_MAX)
        in->fault = "a sample is negative, as in a difference of profiles; use pmp diff on the two";
    if (in->fault)
        return;
    run.stack = find_stack(in);
    run.weight = in->values.data[in->weight_column];
    if (in->profile->info.has_cpu && in->values.data[in->cpu_column] <= INT64_MAX)
        run.cpu_ns = (int64_t)in->values.data[in->cpu_column];
    reader_add(in->reader, profile_thread(in->profile, key), run);
}

static struct error *read_each(struct pprof *in, unsigned number,
                               void (*read)(struct pprof *, struct bytes))
{
    struct cursor at = cursor_at(in->whole, 0);
    size_t offset = 0;
    for (struct protobuf_field field; protobuf_next(&at, &field); offset = at.offset) {
        if (field.number == number)
            read(in, field.bytes);
        if (in->fault)
            return error_new("offset %zu: %s", offset, in->fault);
    }
    return at.failed ? error_new("offset %zu: the pprof data is damaged or cut short", offset)
                     : NULL;
}

// The one asked for; else the file's default; else a count of samples; else the last, as in pprof.
static struct error *choose_column(struct pprof *in, string_id default_type)
{
    const char *choice = in->reader->options.choice;
    const char *wanted = choice
                             ?: default_type ? profile_text(in->profile, default_type)
                                             : "samples";
    CLEANUP(text_deinit) struct text names = {0};
    in->weight_column = in->types.len - 1;
    for (size_t i = 0; i < in->types.len; i++) {
        struct value_type type = in->types.data[i];
        if (names.len < 200)
            text_printf(&names, "%s%.50s", i ? ", " : "", profile_text(in->profile, type.type));
        if (is_text(in, type.type, wanted))
            in->weight_column = i;
        if (is_text(in, type.type, "cpu") && is_text(in, type.unit, "nanoseconds")) {
            in->profile->info.has_cpu = true;
            in->cpu_column = i;
        }
    }
    struct value_type type = in->types.data[in->weight_column];
    if (choice && !is_text(in, type.type, choice))
        return error_new("it has no sample type '%s'; choose from %s", choice, names.data);
    if (!choice && in->types.len > 1u + in->profile->info.has_cpu &&
        !is_text(in, type.type, "samples"))
        reader_note(in->reader, "read %s, of %s; --from pprof:NAME reads another",
                    profile_text(in->profile, type.type), names.data);
    // pmp's own files have a wall time beside the samples, which follows from them.
    bool has_wall = is_text(in, vec_last(&in->types)->type, "wall");
    in->reader->leaves_data_out =
        in->types.len > 1 && !(in->types.len == 3 && has_wall && is_text(in, type.type, "samples"));
    string_id unit = !type.unit || is_text(in, type.unit, "count") ? type.type : type.unit;
    in->profile->info.unit = unit ?: in->profile->info.unit;
    return NULL;
}

struct error *pprof_read(struct reader *reader)
{
    CLEANUP(pprof_deinit) struct pprof in = {.reader = reader, .profile = reader->profile};
    TRY(input_whole(reader->input, &in.whole));
    TRY(read_each(&in, PROFILE_STRING, read_string));
    TRY(read_each(&in, PROFILE_SAMPLE_TYPE, read_type));
    if (!in.types.len)
        return error_new("offset %zu: the pprof data ends without a sample type", in.whole.size);
    TRY(read_each(&in, PROFILE_PERIOD_TYPE, read_period_type));

    uint64_t fields[PROFILE_FIELDS];
    read_ints(&in, in.whole, fields, PROFILE_FIELDS);
    struct profile_info *info = &in.profile->info;
    info->start_unix_ns =
        fields[PROFILE_TIME_NS] <= INT64_MAX ? (int64_t)fields[PROFILE_TIME_NS] : 0;
    info->duration_ns = reader_ns(fields[PROFILE_DURATION_NS]);
    info->interval_ns = in.period_is_ns ? reader_ns(fields[PROFILE_PERIOD]) : 0;
    TRY(choose_column(&in, find_string(&in, fields[PROFILE_DEFAULT_SAMPLE_TYPE])));

    TRY(read_each(&in, PROFILE_MAPPING, read_mapping));
    TRY(read_each(&in, PROFILE_FUNCTION, read_function));
    TRY(read_each(&in, PROFILE_LOCATION, read_location));
    return read_each(&in, PROFILE_SAMPLE, read_sample);
}
