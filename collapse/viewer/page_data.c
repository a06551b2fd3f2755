// Names go out as JSON. Stacks and runs, of which there may be millions, go out as columns of
// variable-length numbers, deflated and in base64.
#include "collapse/viewer/page_data.h"

#include "collapse/analysis/holders.h"
#include "collapse/analysis/plumbing.h"
#include "collapse/base/json_writer.h"
#include "collapse/base/text.h"
#include "collapse/report/stall_words.h"

#include <math.h>
#include <zlib.h>

// A whole number is a varint: its magnitude times 4, plus 2 if it is negative. Any other number is
// the byte 1 and then a double.
static void pack(struct text *column, double value)
{
    if (!(fabs(value) < 0x1p50) || value != (double)(int64_t)value) {
        text_append(column, "\1", 1);
        text_append(column, (const char *)&value, sizeof(value));
        return;
    }
    vec_reserve(column, column->len + 8);
    uint64_t code = (uint64_t)fabs(value) * 4 + (value < 0 ? 2 : 0);
    for (; code >= 0x80; code >>= 7)
        column->data[column->len++] = (char)(code | 0x80);
    column->data[column->len++] = (char)code;
}

static void append_base64(struct text *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t count = size - at < 3 ? size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        text_append(text, group, 4);
    }
}

static struct error *put_column(struct json_writer *json, const char *key,
                                const struct text *column)
{
    const int quick_level = 3;
    uLongf size = compressBound(column->len);
    CLEANUP(free_ptr) uint8_t *deflated = mem_resize(NULL, size, 1);
    int status =
        compress2(deflated, &size, (const Bytef *)text_str(column), column->len, quick_level);
    if (status != Z_OK)
        return error_new("cannot compress the page's samples: %s", zError(status));
    CLEANUP(text_deinit) struct text encoded = {0};
    append_base64(&encoded, deflated, size);
    json_put_string(json, key, text_str(&encoded));
    return NULL;
}

// On the page, each part is a state of its own, after the others; and so is a wait for a lock.
static unsigned page_state(const struct profile *profile, const struct run *run)
{
    if (run->state == STATE_SLEEPING && run_awaited(profile, run)->kind == AWAITS_LOCK)
        return STATE_COUNT + PART_COUNT - PART_CPU;
    return run->part == PART_UNKNOWN ? run->state : STATE_COUNT + run->part - PART_CPU;
}

enum column { PARENT, FRAME, STACK, WAIT, STATE, WEIGHT, GAP, LENGTH, CPU, AWAITED, COLUMN_COUNT };

static struct error *put_columns(struct json_writer *json, const struct profile *profile)
{
    static const char *const keys[COLUMN_COUNT] = {"parent", "frame", "stack",  "wait", "state",
                                                   "weight", "gap",   "length", "cpu",  "awaited"};
    struct text columns[COLUMN_COUNT] = {0};
    for (stack_id id = 0; id < profile->stacks.len; id++) {
        pack(&columns[PARENT], id - profile_parent(profile, id));
        pack(&columns[FRAME], profile->stacks.data[id].frame);
    }
    // Samples with no stack get one, whose frame the page adds after the others.
    stack_id no_stack = profile->stacks.len;
    pack(&columns[PARENT], no_stack);
    pack(&columns[FRAME], (double)profile->frames.len);
    vec_each(thread, &profile->threads) {
        double previous_end_ns = 0;
        vec_each(run, &thread->runs) {
            pack(&columns[STACK], run->stack ?: no_stack);
            pack(&columns[WAIT], run->wait);
            pack(&columns[STATE], page_state(profile, run));
            pack(&columns[AWAITED], run->awaited);
            pack(&columns[WEIGHT], (double)run->weight);
            pack(&columns[GAP], (double)run->start_ns - previous_end_ns);
            pack(&columns[LENGTH], (double)run->end_ns - (double)run->start_ns);
            // Microseconds are enough for a graph, and finer digits do not compress.
            pack(&columns[CPU], round((double)run->cpu_ns / 1000));
            previous_end_ns = (double)run->end_ns;
        }
    }
    struct error *err = NULL;
    json_begin_object(json, "columns");
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        err = err ?: put_column(json, keys[i], &columns[i]);
        text_deinit(&columns[i]);
    }
    json_end_object(json);
    return err;
}

static void put_info(struct json_writer *json, struct page_subject subject)
{
    const struct profile_info *info = &subject.profile->info;
    json_begin_object(json, "info");
    json_put_string(json, "unit", profile_text(subject.profile, info->unit));
    json_put_string(json, "command", profile_title(subject.profile));
    json_put_int(json, "startUnixMs", info->start_unix_ns / 1000000);
    json_put_int(json, "duration", info->duration_ns);
    json_put_int(json, "interval", info->interval_ns);
    json_put_bool(json, "hasTimes", info->has_times);
    json_put_bool(json, "hasStates", info->has_states);
    json_put_bool(json, "hasParts", info->has_parts);
    json_put_bool(json, "hasCpu", info->has_cpu);
    json_put_number(json, "ticks", info->ticks);
    json_put_number(json, "missedTicks", info->missed_ticks);
    json_put_number(json, "lost", info->lost);
    json_put_number(json, "filtered", info->filtered);
    json_put_bool(json, "compares", subject.compares);
    json_put_bool(json, "processRoots", subject.process_roots);
    json_end_object(json);
}

// The strings that frames use, numbered as they are met.
struct string_list {
    uint32_t *numbers; // by string_id, plus one
    VEC(string_id) ids;
};

static void put_listed(struct json_writer *json, struct string_list *list, string_id id)
{
    if (!list->numbers[id]) {
        vec_push(&list->ids, id);
        list->numbers[id] = list->ids.len;
    }
    json_put_int(json, NULL, list->numbers[id] - 1);
}

static void put_frames(struct json_writer *json, const struct profile *profile)
{
    struct string_list list = {mem_zeroed(strings_count(&profile->strings), sizeof(uint32_t)), {0}};
    json_begin_array(json, "frames");
    vec_each(frame, &profile->frames) {
        json_begin_array(json, NULL);
        put_listed(json, &list, frame->name);
        put_listed(json, &list, profile->modules.data[frame->module].name);
        put_listed(json, &list, frame->file);
        json_put_int(json, NULL, frame->line);
        json_put_int(json, NULL, frame->kind);
        json_put_int(json, NULL, frame->inline_depth > 0);
        json_put_int(json, NULL, frame_is_plumbing(frame));
        json_put_int(json, NULL, frame->is_language);
        json_put_int(json, NULL, frame_is_above_native(frame));
        json_end_array(json);
    }
    json_end_array(json);
    json_begin_array(json, "strings");
    vec_each(id, &list.ids)
        json_put_string(json, NULL, profile_text(profile, *id));
    json_end_array(json);
    free(list.numbers);
    vec_deinit(&list.ids);
}

static void put_awaited(struct json_writer *json, const struct profile *profile)
{
    CLEANUP(holder_index_deinit) struct holder_index index = {.profile = profile};
    json_begin_array(json, "awaited");
    vec_each(awaited, &profile->awaited) {
        CLEANUP(free_ptr) char *name = awaited_name(profile, awaited);
        json_begin_object(json, NULL);
        json_put_string(json, "name", name);
        if (awaited->holder_pid) {
            json_begin_object(json, "holder");
            json_put_int(json, "pid", awaited->holder_pid);
            json_put_int(json, "tid", awaited->holder_tid);
            json_put_string(json, "name", holder_index_name(&index, awaited));
            json_put_bool(json, "inferred", awaited->is_inferred);
            json_end_object(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_stalls(struct json_writer *json, const struct profile *profile)
{
    CLEANUP(stalls_deinit) stall_list stalls = profile ? stalls_find(profile, 0) : (stall_list){0};
    json_begin_array(json, "stalls");
    vec_each(stall, &stalls) {
        json_begin_object(json, NULL);
        stall_put_members(json, profile, stall, 0);
        json_end_object(json);
    }
    json_end_array(json);
}

// The one that it had for longest.
static string_id usual_command(const struct thread *thread)
{
    CLEANUP(int_map_deinit) struct int_map weights = {0};
    string_id usual = 0;
    vec_each(run, &thread->runs) {
        if (!run->command)
            continue;
        uint64_t weight = int_map_get(&weights, run->command) + (uint64_t)fminl(run->weight, 1e12L);
        int_map_set(&weights, run->command, weight ?: 1);
        usual = weight >= int_map_get(&weights, usual) ? run->command : usual;
    }
    return usual;
}

static void put_threads(struct json_writer *json, const struct profile *profile)
{
    string_id last_command = 0;
    json_begin_array(json, "threads");
    vec_each(thread, &profile->threads) {
        json_begin_object(json, NULL);
        json_put_int(json, "pid", thread->key.pid);
        json_put_int(json, "tid", thread->key.tid);
        if (thread->key.kind == THREAD_IS_TASK)
            json_put_bool(json, "isTask", true);
        json_put_string(json, "process", profile_text(profile, thread->key.process_name));
        json_put_string(json, "name", profile_text(profile, thread->key.name));
        // It is left out where it is that of the thread before.
        string_id command = usual_command(thread);
        if (command != last_command)
            json_put_string(json, "command", profile_text(profile, command));
        last_command = command;
        json_put_number(json, "runs", thread->runs.len);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *page_data_write(struct page_subject subject, FILE *out)
{
    struct json_writer json = {.out = out};
    json_begin_object(&json, NULL);
    put_info(&json, subject);
    put_frames(&json, subject.profile);
    put_threads(&json, subject.profile);
    put_awaited(&json, subject.profile);
    put_stalls(&json, subject.unlabelled);
    TRY(put_columns(&json, subject.profile));
    json_end_object(&json);
    return NULL;
}
