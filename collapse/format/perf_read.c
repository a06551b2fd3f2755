// Reads the text of `perf script`: for each sample a header, and then its frames, leaf first.
#include "collapse/format/perf_frames.h"
#include "collapse/format/perf_line.h"
#include "collapse/format/shape.h"

#include <ctype.h>

struct perf {
    struct reader *reader;
    struct perf_frames known;

    // A file may mix events, whose weights cannot be added.
    struct text event, other_event;
    bool has_event, period_is_ns;
    size_t other_samples;

    // With neither time nor event, a header looks like any text until a frame follows it.
    bool has_full_headers;
    struct text bare_header;
    struct line bare_line;

    bool after_blank, in_sample, keeps_sample, has_call_graph;
    thread_id thread;
    struct run run;
    frame_list frames;
};

static void perf_deinit(struct perf *perf)
{
    perf_frames_deinit(&perf->known);
    text_deinit(&perf->event);
    text_deinit(&perf->bare_header);
    text_deinit(&perf->other_event);
    vec_deinit(&perf->frames);
}

// "ADDRESS SYMBOL", when -F leaves the module out.
static bool is_bare_frame(const struct line *line, const char *symbol)
{
    return line->is_indented && !strpbrk(symbol, " \t") &&
           (isalpha((uint8_t)*symbol) || *symbol == '_');
}

bool perf_owns_line(struct line *line)
{
    char *symbol = perf_skip_address(line->text);
    struct perf_header header;
    if (symbol && (perf_find_module(symbol) || is_bare_frame(line, symbol)))
        return true;
    return perf_parse_header(line->text, false, &header) && header.has_time && header.event.len &&
           !strchr(line->text, ';');
}

static void end_sample(struct perf *perf)
{
    if (perf->in_sample && perf->keeps_sample) {
        perf->run.stack = reader_stack(perf->reader, &perf->frames);
        reader_add(perf->reader, perf->thread, perf->run);
    }
    perf->in_sample = perf->has_call_graph = false;
    perf->frames.len = 0;
}

static bool is_word(struct perf_word word, const char *text, size_t len)
{
    return word.len == len && (!len || memcmp(word.text, text, len) == 0);
}

// A hybrid CPU counts one event on each kind of core: "cpu_atom/cycles/P" and "cpu_core/cycles/P".
// Both become "cycles/P".
static struct perf_word without_core(struct perf_word event)
{
    char *slash = event.len ? memchr(event.text, '/', event.len) : NULL;
    if (!slash || !shape_skip_any(event.text, SHAPES("cpu_%a/", "armv%d_", "apple_")))
        return event;
    return (struct perf_word){slash + 1, event.text + event.len - slash - 1};
}

// The first sample that is kept settles the event, the unit and whether there are times.
static void adopt_event(struct perf *perf, const struct perf_header *header, struct perf_word name)
{
    struct profile *profile = perf->reader->profile;
    perf->has_event = true;
    text_append(&perf->event, name.text, name.len);
    profile->info.has_times = header->has_time && perf->reader->options.wants_times;
    if (!header->has_period)
        return;
    const char *event = perf->event.data, *colon = strrchr(event, ':');
    bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")];
    size_t len = has_modifiers ? (size_t)(colon - event) : strlen(event);
    if (name.len < header->event.len)
        len = strcspn(event, ":/");
    if (text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock"))
        profile->info.unit = profile_string(profile, "nanoseconds");
    else
        profile->info.unit =
            profile_string_n(profile, event, len) ?: profile_string(profile, "events");
    perf->period_is_ns = strcmp(profile_text(profile, profile->info.unit), "nanoseconds") == 0;
}

static bool wants_event(struct perf *perf, struct perf_word event)
{
    const char *choice = perf->reader->options.choice;
    if (perf->has_event)
        return is_word(event, perf->event.data, perf->event.len);
    // "cycles" chooses "cycles:u" and "cycles/u".
    if (choice && event.len > strlen(choice) && strchr(":/", event.text[strlen(choice)]))
        event.len = strlen(choice);
    return !choice || is_word(event, choice, strlen(choice));
}

static void begin_sample(struct perf *perf, const struct perf_header *header)
{
    struct profile *profile = perf->reader->profile;
    end_sample(perf);
    perf->reader->understood++;
    perf->in_sample = true;
    perf->keeps_sample = false;
    if (text_starts_with(header->event.len ? header->event.text : header->rest, "PERF_RECORD_"))
        return;
    const char *choice = perf->reader->options.choice;
    struct perf_word event =
        choice && strchr(choice, '/') ? header->event : without_core(header->event);
    perf->keeps_sample = wants_event(perf, event);
    if (!perf->keeps_sample) {
        if (!perf->other_samples++)
            text_append(&perf->other_event, header->event.text, header->event.len);
        return;
    }
    if (!perf->has_event)
        adopt_event(perf, header, event);
    string_id name = profile_string_n(profile, header->command.text, header->command.len);
    perf->thread = profile_thread(
        profile, (struct thread_key){.tid = header->tid, .pid = header->pid, .name = name});
    // Only a clock's period says how long a sample lasts.
    int64_t length_ns = perf->period_is_ns && header->has_period ? reader_ns(header->period) : 1;
    perf->run = (struct run){.weight = header->has_period ? header->period : 1,
                             .start_ns = header->time_ns,
                             .end_ns = header->time_ns + length_ns};
    char *symbol = perf_skip_address(header->rest);
    if (symbol && *symbol)
        perf_frames_append(&perf->known, symbol, strlen(symbol), &perf->frames);
}

static void read_frame(struct perf *perf, char *symbol, size_t len)
{
    // What the header itself named is the leaf over again.
    if (!perf->has_call_graph)
        perf->frames.len = 0;
    perf->has_call_graph = true;
    if (perf->keeps_sample)
        perf_frames_append(&perf->known, symbol, len, &perf->frames);
}

// -F +srcline puts "FILE:LINE", or "MODULE[OFFSET]" if it has none, below each frame.
static bool read_source(struct perf *perf, char *text)
{
    bool is_inlined = text_ends_with(text, " (inlined)");
    if (is_inlined)
        *strrchr(text, ' ') = '\0';
    struct profile *profile = perf->reader->profile;
    struct frame frame = profile->frames.data[perf->frames.len ? *vec_last(&perf->frames) : 0];
    if (!reader_source(perf->reader, text, &frame))
        return text_ends_with(text, "]");
    frame.inline_depth |= is_inlined;
    if (perf->frames.len)
        *vec_last(&perf->frames) = profile_frame(profile, frame);
    return true;
}

// Where a line could be either: "dd" is a command and also an address.
static bool is_frame(const struct perf *perf, const struct line *line, char *symbol)
{
    if (!symbol)
        return false;
    bool continues = line->is_indented && perf->has_call_graph && !perf->after_blank;
    if (continues && !isdigit((uint8_t)*symbol))
        return true;
    struct perf_header header;
    if (perf_parse_header(line->text, false, &header))
        return continues && !header.has_time;
    if (perf->has_full_headers ? !perf->in_sample : perf->after_blank && isdigit((uint8_t)*symbol))
        return false;
    bool is_expected = perf->in_sample || perf->bare_header.len || perf->reader->options.format;
    return (line->is_indented && is_expected) || perf_find_module(symbol);
}

// Starts a sample whose header is bare, or was left out.
static void begin_bare_sample(struct perf *perf)
{
    struct perf_header header = {.rest = (char[]){""}};
    if (perf->bare_header.len)
        perf_parse_header(perf->bare_header.data, true, &header);
    perf->bare_header.len = 0;
    begin_sample(perf, &header);
}

// A bare header with no frames is an empty stack among others of its kind, and otherwise stray.
static void settle_bare_header(struct perf *perf)
{
    if (perf->bare_header.len && perf->has_event)
        begin_bare_sample(perf);
    else if (perf->bare_header.len)
        reader_skip(perf->reader, &perf->bare_line);
    perf->bare_header.len = 0;
}

// Returns false for a line that was cut short.
static bool read_line(struct perf *perf, const struct line *line)
{
    char *symbol = perf_skip_address(line->text);
    if (is_frame(perf, line, symbol)) {
        if (!perf->has_full_headers &&
            (perf->bare_header.len || perf->after_blank || !perf->in_sample))
            begin_bare_sample(perf);
        bool is_whole = !line->is_cut || !perf->known.has_modules || perf_find_module(symbol);
        read_frame(perf, symbol, line->text + line->len - symbol);
        return is_whole;
    }
    settle_bare_header(perf);
    struct perf_header header;
    if (!line->len || line->text[0] == '#')
        return true;
    if (perf_parse_header(line->text, false, &header)) {
        bool is_whole = !line->is_cut || !perf->has_call_graph;
        perf->has_full_headers = true;
        begin_sample(perf, &header);
        return is_whole;
    }
    if (line->is_indented && perf->in_sample && read_source(perf, line->text))
        return true;
    if (!perf->has_full_headers && perf_parse_header(line->text, true, &header)) {
        text_append(&perf->bare_header, line->text, line->len);
        perf->bare_line.number = line->number;
    } else {
        reader_skip(perf->reader, line);
    }
    // A prompt has no newline either.
    return !line->is_cut || !perf->has_event || strchr("$#%>", line->text[line->len - 1]);
}

struct error *perf_read(struct reader *reader)
{
    CLEANUP(perf_deinit) struct perf perf = {.reader = reader, .after_blank = true};
    perf_frames_init(&perf.known, reader);
    for (struct line line = {0}; reader_line(reader, &line); perf.after_blank = !line.len)
        if (!read_line(&perf, &line))
            return line_error(&line, "the file is cut short in the middle of a sample");
    settle_bare_header(&perf);
    end_sample(&perf);
    if (reader->options.choice && !perf.has_event)
        return error_new("it has no samples of the event '%s'; its first is '%s'",
                         reader->options.choice, text_str(&perf.other_event));
    if (perf.other_samples && !reader->options.choice)
        reader_note(reader,
                    "read %s and left out %zu sample%s of other events; --from perf:%s "
                    "reads the next",
                    text_str(&perf.event), perf.other_samples, plural(perf.other_samples),
                    text_str(&perf.other_event));
    reader_settle_times(reader);
    return NULL;
}
