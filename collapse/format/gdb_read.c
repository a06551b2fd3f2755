// Reads gdb's "thread apply all bt", and the text of pt-pmp and the programs called pstack.
#include "collapse/format/backtraces.h"
#include "collapse/format/gdb_frame.h"
#include "collapse/format/shape.h"

static int32_t id_after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? reader_id(at + strlen(mark)) : 0;
}

static bool header_goes_on(char *text, const struct line *next)
{
    return !text_ends_with(text, "):") && text_ends_with(next->text, "):") &&
           !text_starts_with(next->text, "Thread");
}

// 'Thread 3 (Thread 0x7f12 (LWP 815) "worker"):', "thread: 0, lwp: 815" or "----- Thread 815
// -----".
static bool read_header(struct backtraces *in, const char *text)
{
    struct thread_key key = {0};
    if (shape_skip_any(text, SHAPES("Thread %d (", "Thread %d.%d ("))) {
        text = backtraces_unwrap(in, text, header_goes_on);
        const char *open = strchr(text, '"'), *close = strrchr(text, '"');
        if (open != close)
            key.name = profile_string_n(in->reader->profile, open + 1, close - open - 1);
        key.tid = id_after(text, "(LWP") ?: id_after(text, "(process");
    } else if (text_starts_with(text, "thread: ")) {
        key.tid = id_after(text, "lwp:");
    } else if (text_starts_with(text, "----- Thread ")) {
        key.tid = id_after(text, "Thread");
    } else {
        return false;
    }
    backtraces_begin_thread(in, key);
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
        NULL,
    };
    // The last two: where the target stopped, and that line of its source.
    return !*text || shape_skip_any(text, starts) || gdb_frame_has_location(text) ||
           shape_skip(text, "%d\t");
}

static char *skip_prompts(char *text)
{
    static const char *const prompts[] = {
        "(gdb)",
        "--Type <RET> for more, q to quit, c to continue without paging--c",
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---",
        NULL,
    };
    char *end = *text == '(' || *text == '-' ? shape_skip_any(text, prompts) : NULL;
    return end ? end + strspn(end, " \t") : text;
}

// Debian's old pstack: "0x7f12: poll + 0x2d (1, 2)", with no frame numbers.
static bool is_unnumbered_frame(const char *text)
{
    return shape_skip(text, "0x%x: ");
}

// In the frames of eu-stack and others, the name follows the address directly.
static bool is_other_tools_frame(char *text)
{
    return backtraces_parse_address(&text) && *text && *text != ':' && strcmp(text, "in") != 0 &&
           !shape_skip(text, "in ");
}

bool gdb_owns_line(struct line *line)
{
    char *text = skip_prompts(line->text);
    size_t number;
    if (!backtraces_parse_number(&text, &number))
        return is_unnumbered_frame(text) && text_ends_with(text, ")");
    return text_starts_with(text, "0x") ? shape_skip(text, "0x%x in") && !is_other_tools_frame(text)
                                        : gdb_frame_has_arguments(text);
}

static struct error *read_frame(struct backtraces *in, char *text, bool belongs)
{
    text = backtraces_unwrap(in, text, gdb_frame_goes_on);
    if (in->line.is_cut && !gdb_frame_is_complete(text))
        return backtraces_refuse_if_cut(in);
    if (belongs)
        vec_push(&in->frames, gdb_frame_parse(in->reader, text));
    return NULL;
}

static void read_other_line(struct backtraces *in, char *text)
{
    if (shape_skip_any(text, SHAPES("Backtrace stopped", "(More stack frames follow"))) {
        backtraces_truncate(in);
    } else if (text_starts_with(in->line.text, "(gdb)") && !text_starts_with(text, "Thread ")) {
        if (in->frames.len || !in->has_header)
            backtraces_end_stack(in);
    } else if (!read_header(in, text) && !is_chatter(text)) {
        // The line with which the old pstack starts a process, "812: ./server".
        if (shape_skip(text, "%d: ") && !in->has_header)
            backtraces_end_stack(in);
        // The locals of "bt full" are indented.
        else if (!in->line.is_indented || !(in->frames.len || in->is_beyond_gap))
            backtraces_skip(in);
    }
}

static struct error *read_line(struct backtraces *in)
{
    char *text = skip_prompts(in->line.text);
    size_t number;
    if (backtraces_parse_number(&text, &number)) {
        if (!is_other_tools_frame(text))
            return read_frame(in, text, backtraces_expect_frame(in, number));
        backtraces_skip(in);
    } else if (is_unnumbered_frame(text)) {
        in->reader->understood++;
        return read_frame(in, text, true);
    } else {
        read_other_line(in, text);
    }
    return NULL;
}

struct error *gdb_read(struct reader *reader)
{
    CLEANUP(backtraces_deinit) struct backtraces in = {.reader = reader};
    while (backtraces_next_line(&in))
        TRY(read_line(&in));
    return backtraces_finish(&in);
}
