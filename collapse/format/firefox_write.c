// Writes the Firefox Profiler's processed format: the document around its threads.
#include "collapse/analysis/compact.h"
#include "collapse/base/clock.h"
#include "collapse/format/firefox.h"

#include <ctype.h>

// Tracks beyond these are left for the user to turn on, as the page would crawl.
enum { MAX_VISIBLE_THREADS = 200 };

struct breakpad_id breakpad_id_of(const char *build_id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    struct breakpad_id id = {0};
    memset(id.text, '0', sizeof(id.text) - 1);
    for (size_t i = 0, len = strlen(build_id); i < 2 * sizeof(order); i++) {
        size_t from = 2 * order[i / 2] + i % 2;
        if (from < len)
            id.text[i] = (char)toupper((uint8_t)build_id[from]);
    }
    return id;
}

static void write_category(struct json_writer *json, const char *name, const char *colour,
                           const char *subcategories)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", name);
    json_put_string(json, "color", colour);
    json_put_raw(json, "subcategories", subcategories);
    json_end_object(json);
}

// Left alone, the viewer hides threads that use little CPU, which are what a wait is about.
static void write_initial_threads(struct json_writer *json, const struct tracks *tracks)
{
    thread_id busiest = tracks->busiest;
    json_begin_array(json, "initialVisibleThreads");
    for (thread_id id = 0; id < tracks->all.len; id++)
        if (id < MAX_VISIBLE_THREADS || id == busiest)
            json_put_int(json, NULL, id);
    json_end_array(json);
    FIREFOX_COLUMN(json, "initialSelectedThreads", 1, json_put_int, busiest);
}

static void write_meta(struct json_writer *json, const struct profile *profile,
                       const struct tracks *tracks)
{
    const struct profile_info *info = &profile->info;
    json_begin_object(json, "meta");
    json_put_int(json, "version", 24);
    json_put_int(json, "preprocessedProfileVersion", FIREFOX_WRITTEN_VERSION);
    json_put_number(json, "interval", (long double)(info->interval_ns ?: NS_PER_MS) / NS_PER_MS);
    json_put_number(json, "startTime", (long double)info->start_unix_ns / NS_PER_MS);
    json_put_int(json, "processType", 0);
    json_put_string(json, "product", info->command ? profile_text(profile, info->command) : "pmp");
    json_put_string(json, "importedFrom", "pmp " PMP_VERSION);
    json_put_int(json, "stackwalk", 1);
    json_put_bool(json, "symbolicated", true);
    json_put_bool(json, "symbolicationNotSupported", true);
    json_put_bool(json, "usesOnlyOneStackType", true);
    json_put_bool(json, "sourceCodeIsNotOnSearchfox", true);
    json_put_raw(json, "markerSchema", "[]");
    json_begin_array(json, "categories");
    write_category(json, "Other", "grey", "[\"Other\"]");
    write_category(json, "Running", "orange",
                   info->has_parts ? "[\"Other\",\"cpu\",\"queued\"]" : "[\"Other\"]");
    write_category(json, "Blocked", "blue", "[\"Other\",\"sleeping\",\"disk\",\"stopped\"]");
    json_end_array(json);
    json_put_raw(json, "sampleUnits",
                 "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}");
    write_initial_threads(json, tracks);
    json_end_object(json);
}

static void write_libs(struct json_writer *json, const struct profile *profile)
{
    json_begin_array(json, "libs");
    for (module_id id = 1; id < profile->modules.len; id++) {
        const struct module *module = &profile->modules.data[id];
        const char *build_id = profile_text(profile, module->build_id);
        json_begin_object(json, NULL);
        json_put_string(json, "name", profile_text(profile, module->name));
        json_put_string(json, "path", profile_text(profile, module->path));
        json_put_string(json, "debugName", profile_text(profile, module->name));
        json_put_string(json, "debugPath", profile_text(profile, module->path));
        json_put_string(json, "breakpadId", breakpad_id_of(build_id).text);
        json_put_string(json, "codeId", *build_id ? build_id : NULL);
        json_put_null(json, "arch");
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *firefox_write(const struct profile *whole, FILE *out, struct notes *notes)
{
    (void)notes;
    CLEANUP(profile_destroy_at_exit) struct profile *profile = profile_compact(whole, true);
    CLEANUP(tracks_deinit) struct tracks tracks = tracks_make(profile);
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    write_meta(&json, profile, &tracks);
    write_libs(&json, profile);
    json_begin_object(&json, "shared");
    FIREFOX_COLUMN(&json, "stringArray", strings_count(&profile->strings), json_put_string,
                   profile_text(profile, row));
    json_end_object(&json);
    firefox_write_extension(&json, profile,
                            tracks.has_shared ? FIREFOX_SHARED_TRACKS_VERSION
                                              : FIREFOX_EXTENSION_VERSION);

    json_begin_array(&json, "threads");
    CLEANUP(int_map_deinit) struct int_map lives = {0};
    vec_each(track, &tracks.all) {
        int64_t tid = track->members.data[0]->key.tid;
        uint64_t life = int_map_get(&lives, tid);
        int_map_set(&lives, tid, life + 1);
        firefox_write_thread(&json, profile, track, life);
    }
    json_end_array(&json);
    json_end_object(&json);
    putc('\n', out);
    return NULL;
}
