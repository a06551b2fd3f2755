// Writes speedscope's format: one sampled profile for each track, in order of time.
#include "collapse/analysis/compact.h"
#include "collapse/analysis/name_tree.h"
#include "collapse/analysis/units.h"
#include "collapse/base/json_writer.h"
#include "collapse/format/format.h"
#include "collapse/format/tracks.h"

#include <inttypes.h>
#include <string.h>

struct speedscope {
    struct json_writer json;
    const struct profile *profile;
    // speedscope tells frames apart by index, so there must be one for each name, not each line.
    struct name_tree tree;
    node_id *nodes;
    VEC(string_id) path;
};

static void write_frames(struct speedscope *out)
{
    const struct profile *profile = out->profile;
    size_t count = strings_count(&out->tree.names);
    CLEANUP(free_ptr) string_id *files = mem_zeroed(count, sizeof(*files));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        string_id *file = &files[out->tree.nodes.data[out->nodes[id]].name];
        *file = *file ?: profile_leaf(profile, id)->file;
    }
    json_begin_object(&out->json, "shared");
    json_begin_array(&out->json, "frames");
    for (string_id name = 0; name < count; name++) {
        json_begin_object(&out->json, NULL);
        json_put_string(&out->json, "name", strings_text(&out->tree.names, name));
        if (files[name])
            json_put_string(&out->json, "file", profile_text(profile, files[name]));
        json_end_object(&out->json);
    }
    json_end_array(&out->json);
    json_end_object(&out->json);
}

static void write_stack(struct speedscope *out, node_id node)
{
    for (; node; node = out->tree.nodes.data[node].parent)
        vec_push(&out->path, out->tree.nodes.data[node].name);
    json_begin_array(&out->json, NULL);
    while (out->path.len)
        json_put_int(&out->json, NULL, out->path.data[--out->path.len]);
    json_end_array(&out->json);
}

static void write_title(struct speedscope *out, const struct track *track)
{
    const struct profile *profile = out->profile;
    struct thread_key key = track->members.data[0]->key;
    CLEANUP(text_deinit) struct text title = {0};
    if (key.process_name && key.process_name != key.name)
        text_printf(&title, "%s / ", profile_text(profile, key.process_name));
    if (track->members.len > 1)
        track_describe(&title, profile, track);
    else if (key.tid)
        text_printf(&title, "%s (%s %" PRId64 ")",
                    key.name ? profile_text(profile, key.name) : "thread", thread_id_noun(key),
                    key.tid);
    else
        text_printf(&title, "%s", key.name ? profile_text(profile, key.name) : "all");
    json_put_string(&out->json, "name", title.data);
}

static bool starts_sample(const struct speedscope *out, const struct thread *thread,
                          const struct run *run)
{
    return run == thread->runs.data || out->nodes[run->stack] != out->nodes[run[-1].stack];
}

static void write_key(struct speedscope *out, struct thread_key key)
{
    json_put_int(&out->json, "pid", key.pid);
    json_put_int(&out->json, "tid", key.tid);
    if (key.kind == THREAD_IS_TASK)
        json_put_int(&out->json, "task", key.tid);
    json_put_string(&out->json, "processName", profile_text(out->profile, key.process_name));
    json_put_string(&out->json, "name", profile_text(out->profile, key.name));
}

static void write_members(struct speedscope *out, const struct track *track)
{
    json_begin_array(&out->json, "members");
    vec_each(member, &track->members) {
        int64_t count = 0;
        vec_each(run, &(*member)->runs)
            count += starts_sample(out, *member, run);
        json_begin_object(&out->json, NULL);
        write_key(out, (*member)->key);
        json_put_int(&out->json, "samples", count);
        json_end_object(&out->json);
    }
    json_end_array(&out->json);
}

// What the format has no place for.
static void write_extension(struct speedscope *out, const struct track *track)
{
    json_begin_object(&out->json, "pmp");
    if (track->members.len > 1)
        write_members(out, track);
    else
        write_key(out, track->members.data[0]->key);
    json_put_string(&out->json, "unit", profile_text(out->profile, out->profile->info.unit));
    json_end_object(&out->json);
}

static void write_track(struct speedscope *out, const struct track *track)
{
    struct json_writer *json = &out->json;
    const char *unit = profile_text(out->profile, out->profile->info.unit);
    json_begin_object(json, NULL);
    json_put_string(json, "type", "sampled");
    write_title(out, track);
    write_extension(out, track);
    json_put_string(json, "unit",
                    unit_ns(out->profile) || strcmp(unit, "bytes") == 0 ? unit : "none");

    CLEANUP(vec_deinit) VEC(weight_t) weights = {0};
    weight_t total = 0;
    json_begin_array(json, "samples");
    vec_each(member, &track->members) {
        vec_each(run, &(*member)->runs) {
            if (starts_sample(out, *member, run)) {
                write_stack(out, out->nodes[run->stack]);
                vec_push(&weights, 0);
            }
            *vec_last(&weights) += run->weight;
            total += run->weight;
        }
    }
    json_end_array(json);
    json_begin_array(json, "weights");
    vec_each(weight, &weights)
        json_put_number(json, NULL, *weight);
    json_end_array(json);
    json_put_int(json, "startValue", 0);
    json_put_number(json, "endValue", total);
    json_end_object(json);
}

struct error *speedscope_write(const struct profile *whole, FILE *file, struct notes *notes)
{
    (void)notes;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_compact(whole, true);
    CLEANUP(tracks_deinit) struct tracks tracks = tracks_make(profile);
    struct speedscope out = {.json.out = file, .profile = profile};
    name_tree_init(&out.tree);
    out.nodes = name_tree_add(&out.tree, profile);

    struct json_writer *json = &out.json;
    json_begin_object(json, NULL);
    json_put_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_put_string(json, "exporter", "pmp@" PMP_VERSION);
    if (profile->info.command)
        json_put_string(json, "name", profile_text(profile, profile->info.command));
    json_put_int(json, "activeProfileIndex", (int64_t)tracks.busiest);
    write_frames(&out);
    json_begin_array(json, "profiles");
    vec_each(track, &tracks.all)
        write_track(&out, track);
    json_end_array(json);
    json_end_object(json);
    putc('\n', file);

    name_tree_deinit(&out.tree);
    free(out.nodes);
    vec_deinit(&out.path);
    return NULL;
}
