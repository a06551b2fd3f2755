// Reads speedscope's format, both sampled and evented.
#include "collapse/analysis/units.h"
#include "collapse/format/reader.h"

#include <math.h>

struct speedscope {
    struct reader *reader;
    frame_list frames;
    bool has_unit;
    bool is_from_pmp;
    thread_id thread;
    struct json next_member;
    int64_t samples_left; // of the present one
};

static void speedscope_deinit(struct speedscope *in)
{
    vec_deinit(&in->frames);
}

static struct error *read_frames(struct speedscope *in, struct json root)
{
    struct json frames = json_get(json_get(root, "shared"), "frames");
    if (!json_is_array(frames) || !json_is_array(json_get(root, "profiles")))
        return json_error(root,
                          "this is no speedscope profile: it needs shared.frames and profiles");
    json_each(value, frames) {
        int64_t line = json_int(json_get(value, "line"), 0);
        struct frame frame = {.name = reader_string(in->reader, json_get(value, "name")),
                              .file = reader_string(in->reader, json_get(value, "file")),
                              .line = line > 0 && line <= UINT32_MAX ? line : 0};
        vec_push(&in->frames, reader_frame(in->reader, frame));
    }
    return NULL;
}

static struct error *find_frame(const struct speedscope *in, struct json index, frame_id *frame)
{
    uint64_t row = json_int(index, -1);
    *frame = row < in->frames.len ? in->frames.data[row] : 0;
    return *frame ? NULL : json_error(index, "this is not the index of a frame");
}

// Only weights that measure time give a timeline: where a sample lies is the sum before it.
static void add(struct speedscope *in, stack_id stack, long double at, weight_t weight)
{
    struct run run = {.stack = stack, .weight = weight};
    if (in->reader->profile->info.has_times) {
        int64_t ns = unit_ns(in->reader->profile);
        run.start_ns = reader_ns(at * ns);
        run.end_ns = reader_ns((at + weight) * ns);
    }
    if (stack)
        reader_add(in->reader, in->thread, run);
}

static struct error *read_stack(struct speedscope *in, struct json sample, stack_id *stack)
{
    if (!json_is_array(sample))
        return json_error(sample, "a sample must be a list of frames");
    *stack = 0;
    json_each(index, sample) {
        frame_id frame;
        TRY(find_frame(in, index, &frame));
        *stack = profile_stack(in->reader->profile, *stack, frame);
    }
    return NULL;
}

static void choose_thread(struct speedscope *in, struct json own, struct json name)
{
    struct thread_key key = {
        .pid = reader_id(json_get(own, "pid").at ?: ""),
        .tid = reader_id(json_get(own, "tid").at ?: ""),
        .process_name = reader_string(in->reader, json_get(own, "processName")),
        .name = reader_string(in->reader, name),
    };
    const char *task = json_get(own, "task").at;
    if (task)
        reader_set_task(&key, strtoull(task, NULL, 10));
    in->thread = profile_thread(in->reader->profile, key);
}

// The samples of tasks that share a profile come task by task.
static struct error *take_sample_of_member(struct speedscope *in, struct json sample)
{
    if (in->samples_left-- > 0)
        return NULL;
    struct json member = in->next_member;
    int64_t count = json_int(json_get(member, "samples"), 0);
    if (count < 1)
        return json_error(member.at ? member : sample, "pmp.members does not match the samples");
    choose_thread(in, member, json_get(member, "name"));
    in->samples_left = count - 1;
    in->next_member = json_next(member);
    return NULL;
}

static struct error *read_sampled(struct speedscope *in, struct json profile)
{
    struct json samples = json_get(profile, "samples"), weights = json_get(profile, "weights");
    if (!json_is_array(samples) || json_length(samples) != json_length(weights))
        return json_error(profile, "a sampled profile needs as many weights as samples");
    long double at = json_number(json_get(profile, "startValue"), 0);
    struct json weight_value = json_first(weights);
    struct json members = json_get(json_get(profile, "pmp"), "members");
    in->next_member = json_is_array(members) ? json_first(members) : (struct json){0};
    in->samples_left = 0;
    json_each(sample, samples) {
        stack_id stack = 0;
        if (members.at)
            TRY(take_sample_of_member(in, sample));
        TRY(read_stack(in, sample, &stack));
        weight_t weight = json_number(weight_value, -1);
        if (weight < 0 || weight > READER_MAX_WEIGHT)
            return json_error(weight_value, "this weight is negative, too large or not a number");
        add(in, stack, at, weight);
        at += weight;
        weight_value = json_next(weight_value);
    }
    if (in->samples_left || in->next_member.at)
        return json_error(members, "pmp.members does not match the samples");
    return NULL;
}

static struct error *read_evented(struct speedscope *in, struct json profile)
{
    struct profile *out = in->reader->profile;
    struct json events = json_get(profile, "events");
    if (!json_is_array(events))
        return json_error(profile, "an evented profile needs a list of events");
    stack_id stack = 0;
    long double last = -READER_MAX_WEIGHT;
    json_each(event, events) {
        struct json type = json_get(event, "type"), index = json_get(event, "frame");
        frame_id frame;
        TRY(find_frame(in, index.at ? index : event, &frame));
        long double at = json_number(json_get(event, "at"), NAN);
        if (!(at >= last && at <= READER_MAX_WEIGHT))
            return json_error(event, "this event has no time, or an earlier one than the last");
        add(in, stack, last, at - last);
        last = at;
        if (json_equals(type, "O"))
            stack = profile_stack(out, stack, frame);
        else if (!json_equals(type, "C"))
            return json_error(event, "an event's type must be \"O\" or \"C\"");
        else if (out->stacks.data[stack].frame == frame)
            stack = profile_parent(out, stack);
        else
            return json_error(event, "this event closes %s, which is not the innermost open frame",
                              profile_text(out, out->frames.data[frame].name));
    }
    if (stack)
        return json_error(events, "these events never close %s",
                          profile_text(out, profile_leaf(out, stack)->name));
    return NULL;
}

static struct error *read_unit(struct speedscope *in, struct json profile)
{
    struct profile *out = in->reader->profile;
    struct json value = json_get(json_get(profile, "pmp"), "unit");
    if (!value.at)
        value = json_get(profile, "unit");
    string_id unit = json_equals(value, "none") ? 0 : reader_string(in->reader, value);
    unit = unit ?: profile_string(out, "samples");
    if (in->has_unit && unit != out->info.unit)
        return json_error(profile,
                          "one profile is in %s and another in %s, which cannot be combined",
                          profile_text(out, out->info.unit), profile_text(out, unit));
    in->has_unit = true;
    out->info.unit = unit;
    // pmp writes threads without their gaps, so its sums are no times.
    out->info.has_times = in->reader->options.wants_times && unit_ns(out) && !in->is_from_pmp;
    return NULL;
}

static struct error *read_profile(struct speedscope *in, struct json profile)
{
    TRY(read_unit(in, profile));
    struct json own = json_get(profile, "pmp"), type = json_get(profile, "type");
    if (!json_get(own, "members").at || !json_equals(type, "sampled"))
        choose_thread(in, own, json_get(own.at ? own : profile, "name"));
    if (json_equals(type, "sampled"))
        return read_sampled(in, profile);
    if (json_equals(type, "evented"))
        return read_evented(in, profile);
    return json_error(profile, "a profile's type must be \"sampled\" or \"evented\"");
}

struct error *speedscope_read(struct reader *reader)
{
    struct json root;
    TRY(reader_json(reader, &root));
    struct json profiles = json_get(root, "profiles");
    CLEANUP(speedscope_deinit)
    struct speedscope in = {.reader = reader,
                            .is_from_pmp = json_get(json_first(profiles), "pmp").at};
    reader->leaves_data_out = !in.is_from_pmp;
    TRY(read_frames(&in, root));
    reader->profile->info.command = reader_string(reader, json_get(root, "name"));
    json_each(profile, profiles)
        TRY(read_profile(&in, profile));
    reader_settle_times(reader);
    return NULL;
}
