#include "collapse/format/reading.h"

#include "collapse/analysis/name_tree.h"
#include "collapse/format/symbol_name.h"

#include <inttypes.h>
#include <math.h>

void reading_deinit(struct reading *reading)
{
    profile_destroy(reading->profile);
    json_document_deinit(&reading->document);
    text_deinit(&reading->scratch);
}

void reading_note(struct reading *reading, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *message = mem_vprintf(fmt, args);
    va_end(args);
    notes_add(reading->notes, "%s: %s", read_display_name(reading->path), message);
}

void reading_skip(struct reading *reading, const struct line *line)
{
    if (!reading->skipped++)
        reading->first_skipped = line->number;
}

struct error *line_error(const struct line *line, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *message = mem_vprintf(fmt, args);
    va_end(args);
    return error_new("line %zu: %s", line->number, message);
}

struct error *reading_json(struct reading *reading, struct json *root)
{
    if (!reading->document.text) {
        struct bytes whole;
        TRY(input_whole(reading->input, &whole));
        TRY(json_document_init(&reading->document, whole));
    }
    *root = json_root(&reading->document);
    return NULL;
}

string_id reading_string(struct reading *reading, struct json value)
{
    json_string(value, &reading->scratch);
    return profile_string_n(reading->profile, reading->scratch.data, reading->scratch.len);
}

frame_id reading_frame(struct reading *reading, struct frame frame)
{
    if (!frame.name)
        frame.name = profile_string(reading->profile, "[unnamed]");
    const char *name = profile_text(reading->profile, frame.name);
    if (strcmp(name, FRAME_NAME_TRUNCATED) == 0 || strcmp(name, "[hidden]") == 0)
        frame.kind = FRAME_LABEL;
    const char *module =
        profile_text(reading->profile, reading->profile->modules.data[frame.module].name);
    if (frame.has_address && *module && text_starts_with(name, module) &&
        text_starts_with(name + strlen(module), "+0x"))
        frame.kind = FRAME_UNNAMED;
    return profile_frame(reading->profile, frame);
}

module_id reading_module(struct reading *reading, string_id path, string_id build_id)
{
    struct profile *profile = reading->profile;
    string_id name = profile_string(profile, path_basename(profile_text(profile, path)));
    return profile_module(profile, (struct module){name, path, build_id, 0});
}

frame_id reading_unnamed_frame(struct reading *reading, module_id module, uint64_t address)
{
    struct profile *profile = reading->profile;
    const char *within = profile_text(profile, profile->modules.data[module].name);
    CLEANUP(free_ptr)
    char *name = mem_printf("%s%s0x%" PRIx64, within, *within ? "+" : "", address);
    return profile_frame(profile, (struct frame){.name = profile_string(profile, name),
                                                 .module = module,
                                                 .address = address,
                                                 .has_address = true,
                                                 .kind = FRAME_UNNAMED});
}

frame_id reading_symbol(struct reading *reading, char *symbol, struct frame frame)
{
    struct profile *profile = reading->profile;
    CLEANUP(free_ptr) char *stand_in = NULL;
    if (!*symbol || strcmp(symbol, "??") == 0 || strcmp(symbol, "[unknown]") == 0) {
        const char *module = profile_text(profile, profile->modules.data[frame.module].name);
        stand_in = mem_printf("[%s]", *module ? module : "unknown");
        frame.kind = FRAME_UNNAMED;
    }
    frame.name = profile_string(profile, stand_in ?: symbol_name_tidy(symbol));
    return reading_frame(reading, frame);
}

bool reading_source(struct reading *reading, const char *place, struct frame *frame)
{
    const char *end = strchr(place, '\0');
    unsigned long line = 0;
    int numbers = 0;
    for (const char *colon; numbers < 2 && (colon = memrchr(place, ':', end - place)); numbers++) {
        if (colon + 1 == end || colon + 1 + strspn(colon + 1, "0123456789") != end)
            break;
        line = strtoul(colon + 1, NULL, 10);
        end = colon;
    }
    if (numbers && line && line <= UINT32_MAX) {
        frame->file = profile_string_n(reading->profile, place, end - place);
        frame->line = line;
    }
    return numbers;
}

int32_t reading_id(const char *text)
{
    long long id = strtoll(text, NULL, 10);
    return id > 0 && id <= INT32_MAX ? (int32_t)id : 0;
}

stack_id reading_stack(struct reading *reading, const frame_list *frames)
{
    stack_id stack = 0;
    for (size_t i = frames->len; i > 0; i--)
        stack = profile_stack(reading->profile, stack, frames->data[i - 1]);
    return stack;
}

static enum thread_state state_of_label(const char *name)
{
    for (enum thread_state state = STATE_RUNNING; *name == '[' && state < STATE_COUNT; state++) {
        const char *word = thread_state_name(state);
        if (text_starts_with(name + 1, word) && strcmp(name + 1 + strlen(word), "]") == 0)
            return state;
    }
    return STATE_UNKNOWN;
}

void reading_add(struct reading *reading, thread_id thread, struct run run)
{
    struct profile *profile = reading->profile;
    const char *leaf = profile_text(profile, profile_leaf(profile, run.stack)->name);
    enum thread_state state = state_of_label(leaf);
    if (state != STATE_UNKNOWN)
        run.state = state;
    if (state != STATE_UNKNOWN ||
        (!profile_parent(profile, run.stack) && strcmp(leaf, FRAME_NAME_NO_STACK) == 0))
        run.stack = profile_parent(profile, run.stack);
    profile->info.has_states |= run.state != STATE_UNKNOWN;
    profile_add_run(profile, thread, run);
}

int64_t reading_ns(long double ns)
{
    return ns > READING_MAX_NS    ? READING_MAX_NS
           : ns > -READING_MAX_NS ? llrintl(ns)
                                  : -READING_MAX_NS;
}

void reading_settle_times(struct reading *reading)
{
    struct profile *profile = reading->profile;
    if (!profile->info.has_times)
        return;
    int64_t first_ns = READING_MAX_NS;
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (run->start_ns < first_ns)
                first_ns = run->start_ns;
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            run->start_ns = reading_ns((long double)run->start_ns - first_ns);
            run->end_ns = reading_ns((long double)run->end_ns - first_ns);
            if (run->end_ns > profile->info.duration_ns)
                profile->info.duration_ns = run->end_ns;
        }
    }
    profile_sort_runs(profile);
}
