// Reads the text of elfutils' eu-stack, with any of its options.
#include "collapse/format/backtraces.h"

#include <ctype.h>

struct eu_stack {
    struct backtraces backtraces;
    int32_t pid;
    bool last_is_unnamed;
};

static void eu_stack_deinit(struct eu_stack *in)
{
    backtraces_deinit(&in->backtraces);
}

// "PID 812 - process" or "TID 815:".
static int32_t id_line(const char *text, const char *kind)
{
    return text_starts_with(text, kind) && isblank((uint8_t)text[3]) ? reader_id(text + 3) : 0;
}

bool eu_stack_owns_line(struct line *line)
{
    char *text = line->text;
    size_t number;
    if (id_line(text, "TID"))
        return text_ends_with(text, ":");
    return backtraces_parse_number(&text, &number) && backtraces_parse_address(&text) &&
           !(text_starts_with(text, "in") && isblank((uint8_t)text[2]));
}

// What follows the address: "[- 1] [NAME] [- MODULE]".
static void add_frame(struct eu_stack *in, char *text)
{
    struct reader *reader = in->backtraces.reader;
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    if (text_starts_with(text, "- 1") && (!text[3] || text[3] == ' '))
        text += 3 + strspn(text + 3, " ");
    struct frame frame = {0};
    char *dash = text_starts_with(text, "- ") ? text : NULL;
    for (char *at = text; !dash && (at = strstr(at, " - ")); at++)
        dash = at[3] == '/' || at[3] == '[' || !strchr(at + 3, ' ') ? at : NULL;
    if (dash) {
        const char *path = dash + strspn(dash, " -");
        // "[vdso: 812]" would differ from one process to the next.
        path = text_starts_with(path, "[vdso") ? "[vdso]" : path;
        frame.module = reader_module(reader, profile_string(reader->profile, path), 0);
        *dash = '\0';
    }
    in->last_is_unnamed = !*text;
    vec_push(&in->backtraces.frames, reader_symbol(reader, text, frame));
}

// The lines below a frame: "[BUILD_ID]@0xBASE+0xOFFSET" from -b, and "FILE:LINE:COLUMN" from -s.
static bool read_detail(struct eu_stack *in, const char *text)
{
    struct reader *reader = in->backtraces.reader;
    frame_id *last = vec_last(&in->backtraces.frames);
    struct frame frame = reader->profile->frames.data[*last];
    const char *id_end = *text == '[' ? strstr(text, "]@0x") : NULL;
    const char *offset = id_end ? strstr(id_end, "+0x") : NULL;
    if (offset && in->last_is_unnamed) {
        string_id id = profile_string_n(reader->profile, text + 1, id_end - text - 1);
        string_id path = reader->profile->modules.data[frame.module].path;
        *last = reader_unnamed_frame(reader, reader_module(reader, path ?: id, id),
                                     strtoull(offset + 1, NULL, 16));
    }
    if (offset || !reader_source(reader, text, &frame))
        return offset;
    *last = profile_frame(reader->profile, frame);
    return true;
}

static struct error *read_line(struct eu_stack *in, const struct line *line)
{
    char *text = line->text;
    size_t number;
    if (backtraces_parse_number(&text, &number)) {
        bool belongs, has_address = backtraces_parse_address(&text);
        if (!has_address || (line->is_cut && !*text && line->len < strlen("#0  0x12345678")))
            return line_error(line, "the frame has no address; the file may be cut short");
        TRY(backtraces_expect_frame(&in->backtraces, line, number, &belongs));
        if (belongs)
            add_frame(in, text);
    } else if (id_line(text, "PID")) {
        backtraces_end_stack(&in->backtraces);
        in->pid = id_line(text, "PID");
    } else if (id_line(text, "TID")) {
        backtraces_begin_thread(&in->backtraces,
                                (struct thread_key){.pid = in->pid, .tid = id_line(text, "TID")});
    } else if (strstr(text, "eu-stack: ")) {
        // Its complaints, when stderr went into the same file.
        if (strstr(text, "shown max number of frames") || strstr(text, "dwfl_thread_getframes"))
            if (strstr(text, "tid ") &&
                reader_id(strstr(text, "tid ") + 4) == in->backtraces.key.tid)
                backtraces_truncate(&in->backtraces);
    } else if (*text && *text != '#' &&
               !(line->is_indented && in->backtraces.frames.len && read_detail(in, text))) {
        reader_skip(in->backtraces.reader, line);
    }
    return NULL;
}

struct error *eu_stack_read(struct reader *reader)
{
    CLEANUP(eu_stack_deinit) struct eu_stack in = {.backtraces.reader = reader};
    for (struct line line = {0}; backtraces_line(&in.backtraces, &line);)
        TRY(read_line(&in, &line));
    return backtraces_finish(&in.backtraces);
}
