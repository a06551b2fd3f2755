#include "collapse/format/reader.h"

#include "collapse/analysis/name_tree.h"
#include "collapse/format/demangle.h"
#include "collapse/format/pasted_line.h"
#include "collapse/format/shape.h"
#include "collapse/format/tidy_symbol.h"

#include <inttypes.h>
#include <math.h>

void reader_deinit(struct reader *reader)
{
    profile_destroy(reader->profile);
    json_document_deinit(&reader->document);
    text_deinit(&reader->scratch);
    int_map_deinit(&reader->demangled);
}

void reader_note(struct reader *reader, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *message = mem_vprintf(fmt, args);
    va_end(args);
    notes_add(reader->notes, "%s: %s", input_display_name(reader->path), message);
}

bool reader_line(struct reader *reader, struct line *line)
{
    if (line->packed)
        return line_unpack_next(line);
    if (!input_line(reader->input, line))
        return false;
    if (reader->removes_styling)
        line_remove_styling(line);
    if (reader->removes_prefixes)
        line_remove_prefix(line);
    return true;
}

void reader_skip(struct reader *reader, const struct line *line)
{
    if (!reader->skipped++ || line->number < reader->first_skipped)
        reader->first_skipped = line->number;
}

struct error *line_error(const struct line *line, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    CLEANUP(free_ptr) char *message = mem_vprintf(fmt, args);
    va_end(args);
    return error_new("line %zu: %s", line->number, message);
}

struct error *reader_json(struct reader *reader, struct json *root)
{
    if (!reader->document.text) {
        struct bytes whole;
        TRY(input_whole(reader->input, &whole));
        TRY(json_document_init(&reader->document, whole));
    }
    *root = json_root(&reader->document);
    return NULL;
}

string_id reader_string(struct reader *reader, struct json value)
{
    json_string(value, &reader->scratch);
    return profile_string_n(reader->profile, reader->scratch.data, reader->scratch.len);
}

static string_id demangled(struct reader *reader, string_id id)
{
    const char *symbol = profile_text(reader->profile, id);
    if (*symbol != '_' || !is_mangled(symbol))
        return id;
    if (!int_map_get(&reader->demangled, id)) {
        CLEANUP(free_ptr) char *plain = demangle(symbol);
        CLEANUP(free_ptr)
        char *name = mem_printf("%s%s", plain, text_ends_with(symbol, "@plt") ? "@plt" : "");
        int_map_set(&reader->demangled, id,
                    is_mangled(name) ? id : profile_string(reader->profile, name));
    }
    return int_map_get(&reader->demangled, id);
}

frame_id reader_frame(struct reader *reader, struct frame frame)
{
    frame.name = demangled(reader, frame.name);
    if (!frame.name)
        frame.name = profile_string(reader->profile, "[unnamed]");
    const char *name = profile_text(reader->profile, frame.name);
    if (strcmp(name, FRAME_NAME_TRUNCATED) == 0 || strcmp(name, FRAME_NAME_NOT_STOPPED) == 0 ||
        strcmp(name, "[hidden]") == 0)
        frame.kind = FRAME_LABEL;
    const char *module =
        profile_text(reader->profile, reader->profile->modules.data[frame.module].name);
    if (frame.has_address && *module && text_starts_with(name, module) &&
        text_starts_with(name + strlen(module), "+0x"))
        frame.kind = FRAME_UNNAMED;
    return profile_frame(reader->profile, frame);
}

module_id reader_module(struct reader *reader, string_id path, string_id build_id)
{
    struct profile *profile = reader->profile;
    string_id name = profile_string(profile, path_basename(profile_text(profile, path)));
    return profile_module(profile, (struct module){name, path, build_id, 0});
}

frame_id reader_unnamed_frame(struct reader *reader, module_id module, uint64_t address)
{
    struct profile *profile = reader->profile;
    const char *within = profile_text(profile, profile->modules.data[module].name);
    CLEANUP(free_ptr)
    char *name = mem_printf("%s%s0x%" PRIx64, within, *within ? "+" : "", address);
    return profile_frame(profile, (struct frame){.name = profile_string(profile, name),
                                                 .module = module,
                                                 .address = address,
                                                 .has_address = true,
                                                 .kind = FRAME_UNNAMED});
}

static bool means_unknown(const char *symbol)
{
    return !*symbol || shape_skip(symbol, "??") || shape_is(symbol, "?") ||
           shape_is(symbol, "0x%x") || shape_is(symbol, "n/a") || shape_is(symbol, "[unknown]") ||
           shape_skip(symbol, "<unknown>");
}

frame_id reader_symbol(struct reader *reader, char *symbol, struct frame frame)
{
    struct profile *profile = reader->profile;
    CLEANUP(free_ptr) char *stand_in = NULL;
    if (means_unknown(symbol)) {
        const char *module = profile_text(profile, profile->modules.data[frame.module].name);
        stand_in = mem_printf("[%s]", *module ? module : "unknown");
        frame.kind = FRAME_UNNAMED;
    }
    frame.name = profile_string(profile, stand_in ?: tidy_symbol(symbol));
    return reader_frame(reader, frame);
}

bool reader_source(struct reader *reader, const char *place, struct frame *frame)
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
        frame->file = profile_string_n(reader->profile, place, end - place);
        frame->line = line;
    }
    return numbers;
}

int32_t reader_id(const char *text)
{
    long long id = strtoll(text, NULL, 10);
    return id > 0 && id <= INT32_MAX ? (int32_t)id : 0;
}

void reader_set_task(struct thread_key *key, uint64_t id)
{
    key->kind = THREAD_IS_TASK;
    key->tid = id <= LARGEST_TASK_ID ? (int64_t)id : 0;
}

stack_id reader_stack(struct reader *reader, const frame_list *frames)
{
    stack_id stack = 0;
    for (size_t i = frames->len; i > 0; i--)
        stack = profile_stack(reader->profile, stack, frames->data[i - 1]);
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

// The lack of this label proves nothing: a sample whose part was unknown has none either, nor has a
// line that was added from another file. So no sample is taken to have been on a CPU.
static void take_queued_label(const struct profile *profile, struct run *run)
{
    const char *leaf = profile_text(profile, profile_leaf(profile, run->stack)->name);
    if ((run->state != STATE_RUNNING && run->state != STATE_UNKNOWN) ||
        strcmp(leaf, FRAME_NAME_QUEUED) != 0)
        return;
    run->stack = profile_parent(profile, run->stack);
    run->state = STATE_RUNNING;
    run->part = PART_QUEUED;
}

void reader_add(struct reader *reader, thread_id thread, struct run run)
{
    struct profile *profile = reader->profile;
    const char *leaf = profile_text(profile, profile_leaf(profile, run.stack)->name);
    enum thread_state state = state_of_label(leaf);
    if (state != STATE_UNKNOWN)
        run.state = state;
    if (state != STATE_UNKNOWN ||
        (!profile_parent(profile, run.stack) && strcmp(leaf, FRAME_NAME_NO_STACK) == 0))
        run.stack = profile_parent(profile, run.stack);
    take_queued_label(profile, &run);
    if (run.state != STATE_RUNNING)
        run.part = PART_UNKNOWN;
    profile->info.has_states |= run.state != STATE_UNKNOWN;
    profile->info.has_parts |= run.part != PART_UNKNOWN;
    profile_add_run(profile, thread, run);
}

int64_t reader_ns(long double ns)
{
    return ns > READER_MAX_NS ? READER_MAX_NS : ns > -READER_MAX_NS ? llrintl(ns) : -READER_MAX_NS;
}

void reader_settle_times(struct reader *reader)
{
    struct profile *profile = reader->profile;
    if (!profile->info.has_times)
        return;
    int64_t first_ns = READER_MAX_NS;
    vec_each(thread, &profile->threads)
        vec_each(run, &thread->runs)
            if (run->start_ns < first_ns)
                first_ns = run->start_ns;
    vec_each(thread, &profile->threads) {
        vec_each(run, &thread->runs) {
            run->start_ns = reader_ns((long double)run->start_ns - first_ns);
            run->end_ns = reader_ns((long double)run->end_ns - first_ns);
            if (run->end_ns > profile->info.duration_ns)
                profile->info.duration_ns = run->end_ns;
        }
    }
    profile_sort_runs(profile);
}
