#include "collapse/format/backtraces.h"

#include "collapse/format/shape.h"

#include <ctype.h>

// Each further line has the frame parsed again, so the rest of a huge one is passed over.
enum { MAX_WRAPPED_FRAME = 1 << 14, MAX_WRAPPED_LINES = 256 };

void backtraces_deinit(struct backtraces *backtraces)
{
    vec_deinit(&backtraces->frames);
    text_deinit(&backtraces->unwrapped);
    int_map_deinit(&backtraces->lone_counts);
    int_map_deinit(&backtraces->leaf_names);
}

static bool look_ahead(struct backtraces *backtraces)
{
    while (!backtraces->has_ahead && reader_line(backtraces->reader, &backtraces->ahead))
        backtraces->has_ahead = backtraces->ahead.len;
    return backtraces->has_ahead;
}

bool backtraces_next_line(struct backtraces *backtraces)
{
    if (!look_ahead(backtraces))
        return false;
    backtraces->follows_blank = backtraces->ahead.number > backtraces->line.number + 1;
    if (!backtraces->frames.len)
        backtraces->is_double_spaced = backtraces->follows_blank;
    else if (backtraces->follows_blank && !backtraces->is_double_spaced)
        backtraces->is_past_blank = true;
    backtraces->line = backtraces->ahead;
    backtraces->has_ahead = false;
    backtraces->header_line = 0;
    return true;
}

// Blanks that an editor turned into tabs, or doubled, must not hide the marks between the parts.
static void append_words(struct text *text, const char *words)
{
    size_t start = text->len, len = start;
    text_append(text, words, strlen(words));
    if (!strchr(words, '\t') && !strstr(words, "  "))
        return;
    for (const char *at = text->data + start; *at; at++)
        if (!isblank((uint8_t)*at) || !isblank((uint8_t)at[1]))
            text->data[len++] = *at == '\t' ? ' ' : *at;
    text->data[text->len = len] = '\0';
}

char *backtraces_unwrap(struct backtraces *backtraces, const char *text,
                        backtraces_wrap_test *goes_on)
{
    struct text *whole = &backtraces->unwrapped;
    text_clear(whole);
    append_words(whole, text);
    size_t quote_marks = backtraces->line.quote_marks;
    const struct line *next = &backtraces->ahead;
    size_t lines = 0;
    while (whole->len < MAX_WRAPPED_FRAME && lines++ < MAX_WRAPPED_LINES &&
           look_ahead(backtraces) && *next->text != '#' && goes_on(whole->data, next)) {
        if (whole->len && whole->data[whole->len - 1] != '(')
            text_append(whole, " ", 1);
        // What passed for deeper quoting closes a template's arguments.
        for (size_t i = quote_marks; i < next->quote_marks; i++)
            text_append(whole, "> ", 2);
        append_words(whole, next->text);
        backtraces_next_line(backtraces);
    }
    return whole->data;
}

bool backtraces_has_open_bracket(const char *text)
{
    ptrdiff_t round = 0, angled = 0;
    for (const char *at = text; *at; at++) {
        round += (*at == '(') - (*at == ')');
        angled += (*at == '<') - (*at == '>');
    }
    return round > 0 || (angled > 0 && !strstr(text, "operator<"));
}

bool backtraces_parse_number(char **text, size_t *number)
{
    if (**text != '#' || !isdigit((uint8_t)(*text)[1]))
        return false;
    char *end;
    *number = strtoul(*text + 1, &end, 10);
    if (*end && !isblank((uint8_t)*end))
        return false;
    *text = end + strspn(end, " \t");
    return true;
}

bool backtraces_parse_address(char **text)
{
    if (!text_starts_with(*text, "0x"))
        return false;
    for (*text += 2; isxdigit((uint8_t) * *text);)
        ++*text;
    *text += strspn(*text, " \t");
    return true;
}

static void add_sample(struct backtraces *backtraces)
{
    struct profile *profile = backtraces->reader->profile;
    stack_id stack = reader_stack(backtraces->reader, &backtraces->frames);
    reader_add(backtraces->reader, profile_thread(profile, backtraces->key),
               (struct run){.stack = stack, .weight = 1, .state = backtraces->state});
    if (backtraces->frames.len)
        int_map_set(&backtraces->leaf_names, profile->frames.data[backtraces->frames.data[0]].name,
                    true);
    backtraces->has_real_stacks = true;
}

static void mark_truncated(struct backtraces *backtraces)
{
    vec_push(&backtraces->frames,
             profile_named_frame(backtraces->reader->profile, FRAME_LABEL, FRAME_NAME_TRUNCATED));
}

static void close_stack(struct backtraces *backtraces)
{
    const frame_list *frames = &backtraces->frames;
    if (frames->len == 1 && !backtraces->has_header)
        int_map_set(&backtraces->lone_counts, frames->data[0],
                    int_map_get(&backtraces->lone_counts, frames->data[0]) + 1);
    else if (frames->len || backtraces->has_header)
        add_sample(backtraces);
    backtraces->frames.len = 0;
    backtraces->has_header = backtraces->went_back = backtraces->is_beyond_gap = false;
    backtraces->is_past_blank = false;
    backtraces->key = (struct thread_key){0};
    backtraces->state = STATE_UNKNOWN;
}

void backtraces_truncate(struct backtraces *backtraces)
{
    if (backtraces->frames.len || backtraces->has_header)
        mark_truncated(backtraces);
    close_stack(backtraces);
}

void backtraces_end_stack(struct backtraces *backtraces)
{
    if (backtraces->tool_limit && backtraces->frames.len == backtraces->tool_limit)
        mark_truncated(backtraces);
    close_stack(backtraces);
}

// A thread that the tool could not unwind at all was still there.
static void end_thread(struct backtraces *backtraces)
{
    if (backtraces->frames.len)
        backtraces_end_stack(backtraces);
    else
        backtraces_truncate(backtraces);
}

void backtraces_begin_thread(struct backtraces *backtraces, struct thread_key key)
{
    end_thread(backtraces);
    backtraces->header_line = backtraces->line.number;
    backtraces->key = key;
    backtraces->has_header = true;
}

// The frames after a gap are not joined to those before it, since a header may be missing too.
void backtraces_gap(struct backtraces *backtraces)
{
    if (!backtraces->gaps++)
        backtraces->first_gap_line = backtraces->line.number;
    backtraces_truncate(backtraces);
    backtraces->is_beyond_gap = true;
}

// "...", "[...]", "<snip>" or "... 12 more".
static bool is_elision(const char *text)
{
    text += strspn(text, "[(<-/* ");
    return shape_skip_any(text, SHAPES("...", "\u2026", "snip", "SNIP", "%d more", "%d lines"));
}

void backtraces_skip(struct backtraces *backtraces)
{
    if (backtraces->frames.len && !backtraces->is_past_blank && is_elision(backtraces->line.text))
        backtraces_gap(backtraces);
    reader_skip(backtraces->reader, &backtraces->line);
}

static bool count_frame(struct backtraces *backtraces, bool belongs)
{
    if (belongs)
        backtraces->reader->understood++;
    else if (backtraces->is_beyond_gap)
        backtraces->frames_beyond_gaps++;
    else
        backtraces_skip(backtraces);
    return belongs;
}

bool backtraces_expect_frame(struct backtraces *backtraces, size_t number)
{
    if (number == 0 && (backtraces->frames.len || !backtraces->has_header))
        backtraces_end_stack(backtraces);
    size_t expected = backtraces->frames.len;
    if ((expected || backtraces->has_header) && number + backtraces->went_back > expected)
        backtraces_gap(backtraces);
    backtraces->went_back |= number < backtraces->frames.len;
    return count_frame(backtraces, number == backtraces->frames.len);
}

bool backtraces_expect_unnumbered(struct backtraces *backtraces)
{
    // A blank line ends a stack, so this may be the frame of a thread that has lost its header.
    if (backtraces->is_past_blank)
        backtraces_gap(backtraces);
    return count_frame(backtraces, backtraces->has_header);
}

struct error *backtraces_refuse_if_cut(const struct backtraces *backtraces)
{
    if (!backtraces->line.is_cut)
        return NULL;
    return line_error(&backtraces->line, "the file is cut short in the middle of a frame");
}

static void settle_lone_frames(struct backtraces *backtraces)
{
    struct reader *reader = backtraces->reader;
    struct profile *profile = reader->profile;
    size_t left_out = 0;
    for (frame_id id = 1; backtraces->lone_counts.count && id < profile->frames.len; id++) {
        uint64_t count = int_map_get(&backtraces->lone_counts, id);
        if (count && !backtraces->has_real_stacks)
            reader_add(reader, profile_thread(profile, (struct thread_key){0}),
                       (struct run){.stack = profile_stack(profile, 0, id), .weight = count});
        else if (!int_map_get(&backtraces->leaf_names, profile->frames.data[id].name))
            left_out += count;
    }
    if (left_out)
        reader_note(reader, "left out %zu frame%s #0 with no thread and no callers", left_out,
                    plural(left_out));
    reader->leaves_data_out |= left_out > 0;
}

struct error *backtraces_finish(struct backtraces *backtraces)
{
    if (backtraces->has_header && backtraces->header_line)
        return error_new("line %zu: the file is cut short after this heading",
                         backtraces->header_line);
    end_thread(backtraces);
    settle_lone_frames(backtraces);
    if (backtraces->gaps)
        reader_note(backtraces->reader,
                    "marked %zu stack%s " FRAME_NAME_TRUNCATED
                    " where lines are missing (the first "
                    "at line %zu), and left out %zu frame%s beyond",
                    backtraces->gaps, plural(backtraces->gaps), backtraces->first_gap_line,
                    backtraces->frames_beyond_gaps, plural(backtraces->frames_beyond_gaps));
    return NULL;
}
