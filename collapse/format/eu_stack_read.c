// Reads the text of elfutils' eu-stack, with any of its options.
#include "collapse/format/backtraces.h"
#include "collapse/format/demangle.h"
#include "collapse/format/shape.h"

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
    if (id_line(line->text, "TID"))
        return text_ends_with(line->text, ":");
    char *rest = shape_skip(line->text, "#%d 0x%x");
    // Other tools put "in" before the name, or an offset after it.
    return rest && strcmp(rest, " in") != 0 && !shape_skip_any(rest, SHAPES(" in ", "%*+0x%x")) &&
           !coredump_owns_line(line);
}

// A type can hold brackets, as a lambda's does, but it does not end in an argument list.
static bool may_be_return_type(const char *text)
{
    return !text_ends_with(text, ")") && !text_ends_with(text, ") const") && !strstr(text, " - ");
}

// A frame may have no name, so a line that follows its address is one only if it looks it.
static bool frame_goes_on(char *text, const struct line *next)
{
    if (next->is_indented && !backtraces_has_open_bracket(text))
        return false;
    if (shape_skip_any(next->text, SHAPES("TID %d", "PID %d", "eu-stack: ")))
        return false;
    if (!*text || strcmp(text, "- 1") == 0)
        return strstr(next->text, "::") || is_mangled(next->text);
    return backtraces_has_open_bracket(text) || text_ends_with(text, " -") ||
           shape_skip_any(next->text, SHAPES("- /", "const - ", "const::")) ||
           strcmp(next->text, "const") == 0 ||
           (may_be_return_type(text) && shape_skip(next->text, "%w::"));
}

static char *find_module_dash(char *text)
{
    if (text_starts_with(text, "- "))
        return text;
    for (char *at = text; (at = strstr(at, " - ")); at++)
        if (at[3] == '/' || at[3] == '[' || !strchr(at + 3, ' '))
            return at;
    return NULL;
}

// What follows the address: "[- 1] [NAME] [- MODULE]".
static void add_frame(struct eu_stack *in, char *text)
{
    struct reader *reader = in->backtraces.reader;
    if (text_starts_with(text, "- 1") && (!text[3] || text[3] == ' '))
        text += 3 + strspn(text + 3, " ");
    struct frame frame = {0};
    char *dash = find_module_dash(text);
    if (dash) {
        const char *path = dash + strspn(dash, " -");
        // "[vdso: 812]" would differ from one process to the next.
        path = text_starts_with(path, "[vdso") ? "[vdso]" : path;
        frame.module = reader_module(reader, profile_string(reader->profile, path), 0);
        *dash = '\0';
    }
    frame_id id = reader_symbol(reader, text, frame);
    in->last_is_unnamed = reader->profile->frames.data[id].kind == FRAME_UNNAMED;
    vec_push(&in->backtraces.frames, id);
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

static struct error *read_frame(struct eu_stack *in, size_t number, char *text)
{
    const struct line *line = &in->backtraces.line;
    bool has_address = backtraces_parse_address(&text);
    if (line->is_cut && (!has_address || (!*text && line->len < strlen("#0  0x12345678"))))
        return line_error(line, "the frame has no address; the file may be cut short");
    if (!has_address || shape_skip(text, "in ")) {
        backtraces_skip(&in->backtraces);
        return NULL;
    }
    bool belongs = backtraces_expect_frame(&in->backtraces, number);
    text = backtraces_unwrap(&in->backtraces, text, frame_goes_on);
    if (belongs)
        add_frame(in, text);
    return NULL;
}

static struct error *read_line(struct eu_stack *in, const struct line *line)
{
    char *text = line->text;
    size_t number;
    if (backtraces_parse_number(&text, &number)) {
        return read_frame(in, number, text);
    } else if (id_line(text, "PID")) {
        if (in->backtraces.frames.len)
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
    } else if (*text != '#' &&
               !(line->is_indented && in->backtraces.frames.len && read_detail(in, text))) {
        backtraces_skip(&in->backtraces);
    }
    return NULL;
}

struct error *eu_stack_read(struct reader *reader)
{
    CLEANUP(eu_stack_deinit) struct eu_stack in = {.backtraces.reader = reader};
    while (backtraces_next_line(&in.backtraces))
        TRY(read_line(&in, &in.backtraces.line));
    return backtraces_finish(&in.backtraces);
}
