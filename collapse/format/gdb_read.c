// Reads gdb's "thread apply all bt", and the text of the programs called pstack.
#include "collapse/format/backtraces.h"

#include <ctype.h>

// Each further line has the frame parsed again, so the rest of a huge one is passed over.
enum { MAX_WRAPPED_FRAME = 1 << 14 };

struct gdb {
    struct backtraces backtraces;
    struct text frame; // the text of the last one, which may go on in the next line
    bool has_frame;
};

static void gdb_deinit(struct gdb *gdb)
{
    backtraces_deinit(&gdb->backtraces);
    text_deinit(&gdb->frame);
}

static bool starts_location(const char *text)
{
    return text_starts_with(text, "at ") || text_starts_with(text, "from ");
}

// Names hold brackets too, as in "f<void (int)>", and arguments hold anything. But only an
// argument list is empty and last, or starts with "name=".
static char *find_arguments(char *text)
{
    for (char *at = text; (at = strstr(at, " (")); at++) {
        const char *inside = at + 2, *after = inside + strcspn(inside, " =(),");
        bool is_empty = *after == ')' && (after == inside || text_starts_with(inside, "...)"));
        if (is_empty && (!after[1] || (after[1] == ' ' && starts_location(after + 2))))
            return at;
        if ((*after == '=' && after > inside) || text_starts_with(inside, "<error"))
            return at;
    }
    return NULL;
}

// The "at FILE:LINE" or "from LIBRARY" after the arguments.
static char *find_location(char *arguments)
{
    if (text_ends_with(arguments, ")"))
        return NULL;
    for (char *at = strchr(arguments, '\0'); (at = memrchr(arguments, ')', at - arguments));)
        if (at[1] == ' ' && starts_location(at + 2))
            return at + 2;
    return NULL;
}

static bool is_remark(const char *text)
{
    return *text == '<' && text_ends_with(text, ">") && !strchr(text, '=');
}

static bool is_complete(char *text)
{
    char *arguments = find_arguments(text);
    if (!arguments)
        return is_remark(text);
    const char *location = find_location(arguments),
               *colon = location ? strrchr(location, ':') : NULL;
    if (location)
        return *location == 'f' || (colon && isdigit((uint8_t)colon[1]));
    return text_ends_with(text, ")");
}

static bool is_from_pstack(char *text)
{
    return !find_arguments(text) && (strchr(text, '+') || strstr(text, " in "));
}

static module_id module_at(struct reader *reader, const char *path)
{
    return reader_module(reader, profile_string(reader->profile, path), 0);
}

// "NAME(ARGUMENTS)+OFFSET in LIBRARY at FILE:LINE" or "NAME + OFFSET (ARGUMENTS)".
static frame_id parse_pstack_frame(struct reader *reader, char *text)
{
    struct frame frame = {0};
    char *source = strstr(text, " at ");
    if (source && reader_source(reader, source + 4, &frame))
        *source = '\0';
    char *library = strstr(text, " in ");
    if (library) {
        frame.module = module_at(reader, library + 4);
        *library = '\0';
    }
    char *offset = strstr(text, " + 0x") ?: strrchr(text, '+');
    if (offset && (*offset == ' ' || isdigit((uint8_t)offset[1])))
        *offset = '\0';
    char *mark = strstr(text, "!(");
    if (mark && (mark - text < 8 || !text_starts_with(mark - 8, "operator")))
        *mark = '\0';
    if (*text == '?' || text_starts_with(text, "<unknown>"))
        *text = '\0';
    return reader_symbol(reader, text, frame);
}

static frame_id parse_frame(struct reader *reader, char *text)
{
    char *arguments = find_arguments(text);
    if (!arguments)
        return parse_pstack_frame(reader, text);
    struct frame frame = {0};
    const char *location = find_location(arguments);
    if (location && *location == 'a')
        reader_source(reader, location + strlen("at "), &frame);
    else if (location)
        frame.module = module_at(reader, location + strlen("from "));
    *arguments = '\0';
    return reader_symbol(reader, text, frame);
}

static void end_frame(struct gdb *gdb)
{
    if (gdb->has_frame)
        vec_push(&gdb->backtraces.frames, parse_frame(gdb->backtraces.reader, gdb->frame.data));
    gdb->has_frame = false;
}

// Blanks that an editor turned into tabs, or doubled, must not hide the marks between the parts.
static void append_words(struct text *text, const char *words)
{
    size_t start = text->len, len = start;
    text_append(text, words, strlen(words));
    for (const char *at = text->data + start; *at; at++)
        if (!isblank((uint8_t)*at) || !isblank((uint8_t)at[1]))
            text->data[len++] = *at == '\t' ? ' ' : *at;
    text->data[text->len = len] = '\0';
}

static void begin_frame(struct gdb *gdb, char *text)
{
    if (backtraces_parse_address(&text) && (text_starts_with(text, "in") || *text == ':'))
        text += strcspn(text, " \t");
    text_clear(&gdb->frame);
    append_words(&gdb->frame, text + strspn(text, " \t"));
    gdb->has_frame = true;
}

static int32_t id_after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? reader_id(at + strlen(mark)) : 0;
}

// 'Thread 3 (Thread 0x7f12 (LWP 815) "worker"):', "thread: 0, lwp: 815" or "----- Thread 815
// -----".
static bool read_header(struct gdb *gdb, const char *text)
{
    struct thread_key key = {0};
    if (text_starts_with(text, "Thread") && isblank((uint8_t)text[6]) && reader_id(text + 6) &&
        text_ends_with(text, "):")) {
        const char *open = strchr(text, '"'), *close = strrchr(text, '"');
        if (open != close)
            key.name =
                profile_string_n(gdb->backtraces.reader->profile, open + 1, close - open - 1);
        key.tid = id_after(text, "(LWP") ?: id_after(text, "(process");
    } else if (text_starts_with(text, "thread: ")) {
        key.tid = id_after(text, "lwp:");
    } else if (text_starts_with(text, "----- Thread ")) {
        key.tid = id_after(text, "Thread");
    } else {
        return false;
    }
    backtraces_begin_thread(&gdb->backtraces, key);
    return true;
}

// What gdb and pstack say between stacks. It is part of the format, and worth no warning.
static bool is_chatter(char *text)
{
    static const char *const starts[] = {
        "[New ",
        "[Thread ",
        "[Inferior ",
        "[Current thread",
        "[Switching ",
        "Using host libthread_db",
        "Attaching to ",
        "Detaching from ",
        "Reading symbols ",
        "(No debugging symbols",
        "warning: ",
        "No locals.",
        "No symbol table",
        "Core was generated",
        "Program terminated",
        "process: ",
        "Download",
        "0x",
        "#",
    };
    for (size_t i = 0; i < ARRAY_LEN(starts); i++)
        if (text_starts_with(text, starts[i]))
            return true;
    // Where the target stopped, and that line of its source.
    return !*text || (find_arguments(text) && find_location(text)) ||
           (isdigit((uint8_t)*text) && text[strspn(text, "0123456789")] == '\t');
}

static char *skip_prompts(char *text)
{
    static const char *const prompts[] = {
        "(gdb)",
        "--Type <RET> for more, q to quit, c to continue without paging--c",
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---",
    };
    for (size_t i = 0; (*text == '(' || *text == '-') && i < ARRAY_LEN(prompts); i++)
        if (text_starts_with(text, prompts[i]))
            return text + strlen(prompts[i]) + strspn(text + strlen(prompts[i]), " ");
    return text;
}

// Debian's old pstack: "0x7f12: poll + 0x2d (1, 2)", with no frame numbers.
static bool is_unnumbered_frame(char *text)
{
    return backtraces_parse_address(&text) && text_starts_with(text, ": ");
}

bool gdb_owns_line(struct line *line)
{
    char *text = skip_prompts(line->text);
    size_t number;
    if (!backtraces_parse_number(&text, &number))
        return is_unnumbered_frame(text) && text_ends_with(text, ")");
    return backtraces_parse_address(&text)
               ? text_starts_with(text, "in") && isblank((uint8_t)text[2])
               : find_arguments(text) != NULL;
}

static void read_other_line(struct gdb *gdb, const struct line *line, char *text)
{
    struct backtraces *backtraces = &gdb->backtraces;
    if (is_unnumbered_frame(text)) {
        backtraces->reader->understood++;
        begin_frame(gdb, text);
    } else if (text_starts_with(text, "Backtrace stopped") ||
               text_starts_with(text, "(More stack frames follow")) {
        backtraces_truncate(backtraces);
    } else if (text_starts_with(line->text, "(gdb)") && !text_starts_with(text, "Thread ")) {
        backtraces_end_stack(backtraces);
    } else if (!read_header(gdb, text) && !is_chatter(text)) {
        // The line with which the old pstack starts a process, "812: ./server".
        if (reader_id(text) && text_starts_with(text + strspn(text, "0123456789"), ": "))
            backtraces_end_stack(backtraces);
        // The locals of "bt full" are indented.
        else if (!line->is_indented || !backtraces->frames.len)
            reader_skip(backtraces->reader, line);
    }
}

static struct error *read_line(struct gdb *gdb, const struct line *line)
{
    char *text = skip_prompts(line->text);
    size_t number;
    if (!*text && !text_starts_with(line->text, "(gdb)"))
        return NULL;
    if (backtraces_parse_number(&text, &number)) {
        end_frame(gdb);
        bool belongs;
        TRY(backtraces_expect_frame(&gdb->backtraces, line, number, &belongs));
        if (belongs)
            begin_frame(gdb, text);
    } else if (gdb->has_frame && line->is_indented && gdb->frame.len < MAX_WRAPPED_FRAME &&
               (starts_location(text) || !is_complete(gdb->frame.data)) &&
               !text_ends_with(text, "):")) {
        if (!text_ends_with(gdb->frame.data, "("))
            text_append(&gdb->frame, " ", 1);
        append_words(&gdb->frame, text);
    } else {
        end_frame(gdb);
        read_other_line(gdb, line, text);
    }
    if (line->is_cut && gdb->has_frame && !is_complete(gdb->frame.data) &&
        !is_from_pstack(gdb->frame.data))
        return line_error(line, "the file is cut short in the middle of a frame");
    return NULL;
}

struct error *gdb_read(struct reader *reader)
{
    CLEANUP(gdb_deinit) struct gdb gdb = {.backtraces.reader = reader};
    for (struct line line = {0}; backtraces_line(&gdb.backtraces, &line);)
        TRY(read_line(&gdb, &line));
    end_frame(&gdb);
    return backtraces_finish(&gdb.backtraces);
}
