// Reads the text of `perf script`: for each sample a header, and then its frames, leaf first.
#include "collapse/format/perf_line.h"
#include "collapse/format/reading.h"

struct perf {
    struct reading *reading;

    // The text of each frame that was seen, without its address, so that it is parsed once.
    struct strings seen;
    VEC(uint32_t) seen_starts; // by that text's id, in `seen_frames`
    frame_list seen_frames;    // innermost first, each list ended by 0
    bool has_modules;

    // A file may mix events, whose weights cannot be added.
    struct text event, other_event;
    bool has_event, has_time, period_is_ns;
    size_t other_samples;

    bool after_blank, in_sample, keeps_sample, has_call_graph;
    thread_id thread;
    struct run run;
    frame_list frames;
};

static void perf_deinit(struct perf *perf)
{
    strings_deinit(&perf->seen);
    vec_deinit(&perf->seen_starts);
    vec_deinit(&perf->seen_frames);
    text_deinit(&perf->event);
    text_deinit(&perf->other_event);
    vec_deinit(&perf->frames);
}

bool perf_owns_line(struct line *line)
{
    char *symbol = perf_skip_address(line->text);
    struct perf_header header;
    if (symbol && (perf_find_module(symbol) || (line->is_indented && strstr(symbol, "+0x"))))
        return true;
    return perf_parse_header(line->text, false, &header) && header.has_time && header.event.len &&
           !strchr(line->text, ';');
}

// Quotes go, and the L of a Java class, as they do in stackcollapse-perf.pl.
static frame_id add_symbol(struct reading *reading, char *symbol, struct frame frame, bool is_jit)
{
    char *kept = symbol;
    for (const char *at = symbol; *at; at++)
        if (*at != '"' && *at != '\'')
            *kept++ = *at;
    *kept = '\0';
    bool is_java_class = is_jit && *symbol == 'L' && symbol[strcspn(symbol, "/:; ")] == '/';
    return reading_symbol(reading, symbol + is_java_class, frame);
}

static void parse_frame(struct perf *perf, char *text)
{
    struct reading *reading = perf->reading;
    struct frame frame = {0};
    char *module = perf_find_module(text), *end = module ?: strchr(text, '\0');
    perf->has_modules |= module != NULL;
    bool is_jit = module && text_ends_with(module, ".map)");
    if (module && strcmp(module, "(inlined)") == 0) {
        frame.inline_depth = 1;
    } else if (module && strcmp(module, "([unknown])") != 0) {
        size_t len =
            strlen(module) - strlen(text_ends_with(module, " (deleted))") ? "( (deleted))" : "()");
        frame.module =
            reading_module(reading, profile_string_n(reading->profile, module + 1, len), 0);
    }
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    char *offset = strrchr(text, '+');
    if (offset && text_starts_with(offset, "+0x"))
        *offset = '\0';

    // Java's perf maps give inlined calls as "outer->inner".
    for (char *at = end; is_jit && (at = memrchr(text, '>', at - text));) {
        if (at > text + 1 && at[-1] == '-' && at[1]) {
            struct frame inlined = {.module = frame.module, .inline_depth = 1};
            vec_push(&perf->seen_frames, add_symbol(reading, at + 1, inlined, true));
            *--at = '\0';
        }
    }
    vec_push(&perf->seen_frames, add_symbol(reading, text, frame, is_jit));
    vec_push(&perf->seen_frames, 0);
}

static void add_frame(struct perf *perf, char *text, size_t len)
{
    string_id id = strings_intern(&perf->seen, text, len);
    if (id == perf->seen_starts.len) {
        vec_push(&perf->seen_starts, perf->seen_frames.len);
        parse_frame(perf, text);
    }
    for (const frame_id *at = perf->seen_frames.data + perf->seen_starts.data[id]; *at; at++)
        vec_push(&perf->frames, *at);
}

static void end_sample(struct perf *perf)
{
    if (perf->in_sample && perf->keeps_sample) {
        perf->run.stack = reading_stack(perf->reading, &perf->frames);
        reading_add(perf->reading, perf->thread, perf->run);
    }
    perf->in_sample = perf->has_call_graph = false;
    perf->frames.len = 0;
}

static bool is_word(struct perf_word word, const char *text, size_t len)
{
    return word.len == len && (!len || memcmp(word.text, text, len) == 0);
}

// The first sample that is kept settles the event, the unit and whether there are times.
static void adopt_event(struct perf *perf, const struct perf_header *header)
{
    struct profile *profile = perf->reading->profile;
    perf->has_event = true;
    text_append(&perf->event, header->event.text, header->event.len);
    profile->info.has_times = header->has_time && perf->reading->options.wants_times;
    if (!header->has_period)
        return;
    const char *event = perf->event.data, *colon = strrchr(event, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")];
    size_t len = has_modifiers ? (size_t)(colon - event) : strlen(event);
    if (text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock"))
        profile->info.unit = profile_string(profile, "nanoseconds");
    else
        profile->info.unit =
            profile_string_n(profile, event, len) ?: profile_string(profile, "events");
    perf->period_is_ns = strcmp(profile_text(profile, profile->info.unit), "nanoseconds") == 0;
}

static bool wants_event(struct perf *perf, struct perf_word event)
{
    const char *choice = perf->reading->options.choice;
    if (perf->has_event)
        return is_word(event, perf->event.data, perf->event.len);
    // "cycles" chooses "cycles:u".
    if (choice && event.len > strlen(choice) && event.text[strlen(choice)] == ':')
        event.len = strlen(choice);
    return !choice || is_word(event, choice, strlen(choice));
}

static void begin_sample(struct perf *perf, const struct perf_header *header)
{
    struct profile *profile = perf->reading->profile;
    end_sample(perf);
    perf->reading->understood++;
    perf->in_sample = true;
    perf->keeps_sample = false;
    if (text_starts_with(header->event.len ? header->event.text : header->rest, "PERF_RECORD_"))
        return;
    perf->keeps_sample = wants_event(perf, header->event);
    if (!perf->keeps_sample) {
        if (!perf->other_samples++)
            text_append(&perf->other_event, header->event.text, header->event.len);
        return;
    }
    if (!perf->has_event)
        adopt_event(perf, header);
    string_id name = profile_string_n(profile, header->command.text, header->command.len);
    perf->thread = profile_thread(profile, (struct thread_key){header->pid, header->tid, 0, name});
    // Only a clock's period says how long a sample lasts.
    int64_t length_ns = perf->period_is_ns && header->has_period ? reading_ns(header->period) : 1;
    perf->run = (struct run){.weight = header->has_period ? header->period : 1,
                             .start_ns = header->time_ns,
                             .end_ns = header->time_ns + length_ns};
    char *symbol = perf_skip_address(header->rest);
    if (symbol && *symbol)
        add_frame(perf, symbol, strlen(symbol));
}

static void read_frame(struct perf *perf, char *symbol, size_t len)
{
    // What the header itself named is the leaf over again.
    if (!perf->has_call_graph)
        perf->frames.len = 0;
    perf->has_call_graph = true;
    if (perf->keeps_sample)
        add_frame(perf, symbol, len);
}

// -F +srcline puts "FILE:LINE", or "MODULE[OFFSET]" if it has none, below each frame.
static bool read_source(struct perf *perf, char *text)
{
    bool is_inlined = text_ends_with(text, " (inlined)");
    if (is_inlined)
        *strrchr(text, ' ') = '\0';
    struct profile *profile = perf->reading->profile;
    struct frame frame = profile->frames.data[perf->frames.len ? *vec_last(&perf->frames) : 0];
    if (!reading_source(perf->reading, text, &frame))
        return text_ends_with(text, "]");
    frame.inline_depth |= is_inlined;
    if (perf->frames.len)
        *vec_last(&perf->frames) = profile_frame(profile, frame);
    return true;
}

// Where a line could be either: "dd" is a command and also an address.
static bool is_frame(const struct perf *perf, const struct line *line, char *symbol)
{
    if (!symbol || !perf->in_sample)
        return false;
    if (line->is_indented && (*symbol < '0' || *symbol > '9') && perf->has_call_graph)
        return true;
    struct perf_header header;
    if (perf_parse_header(line->text, false, &header))
        return line->is_indented && !header.has_time && perf->has_call_graph;
    return line->is_indented || perf_find_module(symbol);
}

static struct error *read_line(struct perf *perf, const struct line *line)
{
    char *symbol = perf_skip_address(line->text);
    struct perf_header header;
    bool is_whole = true;
    if (is_frame(perf, line, symbol)) {
        is_whole = !line->is_cut || !perf->has_modules || perf_find_module(symbol);
        read_frame(perf, symbol, line->text + line->len - symbol);
    } else if (!line->len || line->text[0] == '#') {
        perf->after_blank = true;
        return NULL;
    } else if (perf_parse_header(
                   line->text, perf->after_blank && !perf->event.len && !perf->has_time, &header)) {
        is_whole = !line->is_cut || !perf->has_call_graph;
        perf->has_time |= header.has_time;
        begin_sample(perf, &header);
    } else if (!line->is_indented || !perf->in_sample || !read_source(perf, line->text)) {
        // A prompt has no newline either.
        is_whole = !line->is_cut || !perf->has_event || strchr("$#%>", line->text[line->len - 1]);
        reading_skip(perf->reading, line);
    }
    perf->after_blank = false;
    return is_whole ? NULL : line_error(line, "the file is cut short in the middle of a sample");
}

struct error *perf_read(struct reading *reading)
{
    CLEANUP(perf_deinit) struct perf perf = {.reading = reading, .after_blank = true};
    // The empty text, of a frame that has only an address.
    vec_push(&perf.seen_starts, 0);
    parse_frame(&perf, (char[]){""});
    for (struct line line = {0}; input_line(reading->input, &line);)
        TRY(read_line(&perf, &line));
    end_sample(&perf);
    if (reading->options.choice && !perf.has_event)
        return error_new("it has no samples of the event '%s'; its first is '%s'",
                         reading->options.choice, text_str(&perf.other_event));
    if (perf.other_samples && !reading->options.choice)
        reading_note(reading,
                     "read %s and left out %zu sample%s of other events; --from perf:%s "
                     "reads the next",
                     text_str(&perf.event), perf.other_samples, plural(perf.other_samples),
                     text_str(&perf.other_event));
    reading_settle_times(reading);
    return NULL;
}
