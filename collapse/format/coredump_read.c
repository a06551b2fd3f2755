// Reads the stacks that systemd-coredump logs, as journalctl and `coredumpctl info` print them.
#include "collapse/format/backtraces.h"
#include "collapse/format/shape.h"

enum { SYSTEMD_FRAME_LIMIT = 64 };

struct coredump {
    struct backtraces backtraces;
    struct thread_key process;
};

static void coredump_deinit(struct coredump *in)
{
    backtraces_deinit(&in->backtraces);
}

// The bracket of the "(MODULE + 0xOFFSET)" or "(MODULE)" that ends a frame.
static char *find_module(char *text)
{
    if (!text_ends_with(text, ")"))
        return NULL;
    char *at = strchr(text, '\0') - 1;
    for (int depth = 1; depth && at > text; depth += (*at == ')') - (*at == '('))
        at--;
    return at > text && (at[-1] == ' ' || at[-1] == '\t') ? at : NULL;
}

bool coredump_owns_line(struct line *line)
{
    char *rest = shape_skip(line->text, "#%d 0x%x ");
    if (!rest)
        return shape_is(line->text, "Stack trace of thread %d:");
    // A C++ name is still mangled, or the offset tells it from one of eu-stack's.
    return find_module(rest) && !shape_skip(rest, "in ") &&
           (shape_is(rest, "%w (%w)") || shape_skip(rest, "%*+ 0x%x)"));
}

static bool frame_goes_on(char *text, const struct line *next)
{
    return !find_module(text) && !shape_skip(next->text, "Stack trace of thread");
}

static struct error *read_frame(struct backtraces *in, size_t number, char *text)
{
    bool belongs = backtraces_expect_frame(in, number);
    text = backtraces_unwrap(in, text, frame_goes_on);
    char *module = find_module(text);
    struct frame frame = {0};
    if (module) {
        module[-1] = '\0';
        *(strstr(module, " + 0x") ?: strrchr(module, ')')) = '\0';
        if (strcmp(module + 1, "n/a") != 0)
            frame.module =
                reader_module(in->reader, profile_string(in->reader->profile, module + 1), 0);
    } else {
        TRY(backtraces_refuse_if_cut(in));
        text[strcspn(text, " ")] = '\0';
    }
    if (belongs)
        vec_push(&in->frames, reader_symbol(in->reader, text, frame));
    return NULL;
}

// "Process 812 (server) of user 1000 dumped core.", which "Message:" or a link may precede.
static bool read_process(struct coredump *in, const char *text)
{
    const char *start = strstr(text, "Process ");
    const char *name = start ? shape_skip(start, "Process %d (") : NULL;
    const char *end = name ? strstr(name, ") of user ") : NULL;
    if (end)
        in->process = (struct thread_key){
            .pid = reader_id(start + strlen("Process ")),
            .process_name = profile_string_n(in->backtraces.reader->profile, name, end - name)};
    return end;
}

// The list of modules, and the fields of `coredumpctl info`.
static bool is_chatter(const char *text)
{
    static const char *const starts[] = {
        "Module ",
        "Found module ",
        "Metadata for module ",
        "ELF object ",
        "PID:",
        "UID:",
        "GID:",
        "Signal:",
        "Timestamp:",
        "Command Line:",
        "Executable:",
        "Control Group:",
        "Unit:",
        "User Unit:",
        "Slice:",
        "Session:",
        "Owner UID:",
        "%a ID:",
        "Hostname:",
        "Storage:",
        "Size on Disk:",
        "Disk Size:",
        "Package:",
        "build-id:",
        "#",
        NULL,
    };
    return shape_skip_any(text, starts);
}

static struct error *read_line(struct coredump *in)
{
    char *text = in->backtraces.line.text, *tid = shape_skip(text, "Stack trace of thread ");
    size_t number;
    if (backtraces_parse_number(&text, &number)) {
        // `coredumpctl debug` goes on with gdb's frames.
        if (backtraces_parse_address(&text) && !shape_skip(text, "in "))
            return read_frame(&in->backtraces, number, text);
        TRY(backtraces_refuse_if_cut(&in->backtraces));
        backtraces_skip(&in->backtraces);
    } else if (tid) {
        struct thread_key key = in->process;
        key.tid = reader_id(tid);
        backtraces_begin_thread(&in->backtraces, key);
    } else if (!read_process(in, text) && !is_chatter(text)) {
        backtraces_skip(&in->backtraces);
    }
    return NULL;
}

struct error *coredump_read(struct reader *reader)
{
    CLEANUP(coredump_deinit)
    struct coredump in = {.backtraces = {.reader = reader, .tool_limit = SYSTEMD_FRAME_LIMIT}};
    while (backtraces_next_line(&in.backtraces))
        TRY(read_line(&in));
    return backtraces_finish(&in.backtraces);
}
