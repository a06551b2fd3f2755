#include "collapse/format/backtraces.h"

#include <ctype.h>

void backtraces_deinit(struct backtraces *backtraces)
{
    vec_deinit(&backtraces->frames);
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
    *text += 2 + strspn(*text + 2, "0123456789abcdefABCDEF");
    *text += strspn(*text, " \t");
    return true;
}

static void add_sample(struct backtraces *backtraces, struct thread_key key, stack_id stack)
{
    reader_add(backtraces->reader, profile_thread(backtraces->reader->profile, key),
               (struct run){.stack = stack, .weight = 1});
}

// gdb prints frame 0 by itself when it opens a core, before any backtrace. Such a frame counts only
// if no real stack follows it.
void backtraces_end_stack(struct backtraces *backtraces)
{
    if (!backtraces->frames.len)
        return;
    stack_id stack = reader_stack(backtraces->reader, &backtraces->frames);
    bool is_lone = backtraces->frames.len == 1 && !backtraces->has_header;
    if (!is_lone)
        add_sample(backtraces, backtraces->key, stack);
    else if (backtraces->lone)
        add_sample(backtraces, (struct thread_key){0}, backtraces->lone);
    backtraces->lone = is_lone ? stack : 0;
    backtraces->frames.len = 0;
    backtraces->has_header = false;
    backtraces->key = (struct thread_key){0};
}

// A thread that the tool could not unwind at all was still there.
static void end_thread(struct backtraces *backtraces)
{
    if (backtraces->has_header && !backtraces->frames.len)
        backtraces_truncate(backtraces);
    backtraces_end_stack(backtraces);
}

void backtraces_begin_thread(struct backtraces *backtraces, struct thread_key key)
{
    end_thread(backtraces);
    backtraces->header_line = backtraces->last_line;
    backtraces->key = key;
    backtraces->has_header = true;
}

struct error *backtraces_expect_frame(struct backtraces *backtraces, const struct line *line,
                                      size_t number, bool *belongs)
{
    if (number == 0)
        backtraces_end_stack(backtraces);
    *belongs = number == backtraces->frames.len;
    if (number > backtraces->frames.len && (backtraces->frames.len || backtraces->has_header))
        return line_error(line, "frame #%zu comes where #%zu should; lines are missing", number,
                          backtraces->frames.len);
    if (*belongs)
        backtraces->reader->understood++;
    else
        reader_skip(backtraces->reader, line);
    return NULL;
}

void backtraces_truncate(struct backtraces *backtraces)
{
    if (backtraces->frames.len || backtraces->has_header)
        vec_push(&backtraces->frames, profile_named_frame(backtraces->reader->profile, FRAME_LABEL,
                                                          FRAME_NAME_TRUNCATED));
    backtraces_end_stack(backtraces);
}

bool backtraces_line(struct backtraces *backtraces, struct line *line)
{
    if (!input_line(backtraces->reader->input, line))
        return false;
    line_remove_styling(line);
    if (line->len)
        backtraces->last_line = line->number;
    return true;
}

struct error *backtraces_finish(struct backtraces *backtraces)
{
    if (backtraces->has_header && backtraces->header_line == backtraces->last_line)
        return error_new("line %zu: the file is cut short after this heading",
                         backtraces->last_line);
    end_thread(backtraces);
    if (backtraces->lone)
        add_sample(backtraces, (struct thread_key){0}, backtraces->lone);
    return NULL;
}
