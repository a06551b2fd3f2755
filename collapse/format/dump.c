#include "collapse/format/dump.h"

#include <ctype.h>

void dump_deinit(struct dump *dump)
{
    vec_deinit(&dump->frames);
}

bool dump_parse_number(char **text, size_t *number)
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

bool dump_parse_address(char **text)
{
    if (!text_starts_with(*text, "0x"))
        return false;
    *text += 2 + strspn(*text + 2, "0123456789abcdefABCDEF");
    *text += strspn(*text, " \t");
    return true;
}

static void add_sample(struct dump *dump, struct thread_key key, stack_id stack)
{
    reading_add(dump->reading, profile_thread(dump->reading->profile, key),
                (struct run){.stack = stack, .weight = 1});
}

// gdb prints frame 0 by itself when it opens a core, before any backtrace. Such a frame counts only
// if no real stack follows it.
void dump_end_stack(struct dump *dump)
{
    if (!dump->frames.len)
        return;
    stack_id stack = reading_stack(dump->reading, &dump->frames);
    bool is_lone = dump->frames.len == 1 && !dump->has_header;
    if (!is_lone)
        add_sample(dump, dump->key, stack);
    else if (dump->lone)
        add_sample(dump, (struct thread_key){0}, dump->lone);
    dump->lone = is_lone ? stack : 0;
    dump->frames.len = 0;
    dump->has_header = false;
    dump->key = (struct thread_key){0};
}

// A thread that the tool could not unwind at all was still there.
static void end_thread(struct dump *dump)
{
    if (dump->has_header && !dump->frames.len)
        dump_truncate(dump);
    dump_end_stack(dump);
}

void dump_begin_thread(struct dump *dump, struct thread_key key)
{
    end_thread(dump);
    dump->header_line = dump->last_line;
    dump->key = key;
    dump->has_header = true;
}

struct error *dump_expect_frame(struct dump *dump, const struct line *line, size_t number,
                                bool *belongs)
{
    if (number == 0)
        dump_end_stack(dump);
    *belongs = number == dump->frames.len;
    if (number > dump->frames.len && (dump->frames.len || dump->has_header))
        return line_error(line, "frame #%zu comes where #%zu should; lines are missing", number,
                          dump->frames.len);
    if (*belongs)
        dump->reading->understood++;
    else
        reading_skip(dump->reading, line);
    return NULL;
}

void dump_truncate(struct dump *dump)
{
    if (dump->frames.len || dump->has_header)
        vec_push(&dump->frames,
                 profile_named_frame(dump->reading->profile, FRAME_LABEL, FRAME_NAME_TRUNCATED));
    dump_end_stack(dump);
}

bool dump_line(struct dump *dump, struct line *line)
{
    if (!input_line(dump->reading->input, line))
        return false;
    line_remove_styling(line);
    if (line->len)
        dump->last_line = line->number;
    return true;
}

struct error *dump_finish(struct dump *dump)
{
    if (dump->has_header && dump->header_line == dump->last_line)
        return error_new("line %zu: the file is cut short after this heading", dump->last_line);
    end_thread(dump);
    if (dump->lone)
        add_sample(dump, (struct thread_key){0}, dump->lone);
    return NULL;
}
