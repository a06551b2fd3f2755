// Reads HotSpot's thread dumps: from jstack, `jcmd PID Thread.print`, SIGQUIT, jhsdb or a
// ThreadMXBean.
#include "collapse/format/backtraces.h"
#include "collapse/format/shape.h"

#include <ctype.h>

// The default of -XX:MaxJavaStackTraceDepth.
enum { HOTSPOT_FRAME_LIMIT = 1024 };

struct jstack {
    struct backtraces backtraces;
    int32_t pid;
    frame_list carrier;      // the frames that run the virtual thread whose own are being read
    bool in_deadlock_report; // which prints some of the stacks again
};

static void jstack_deinit(struct jstack *in)
{
    backtraces_deinit(&in->backtraces);
    vec_deinit(&in->carrier);
}

// In '"NAME" #12 daemon prio=5 ... nid=0x32f runnable', the quote that ends the name.
static const char *find_name_end(const char *text)
{
    const char *quote = *text == '"' ? strrchr(text + 1, '"') : NULL;
    const char *owner = quote ? strstr(text, " owned by \"") : NULL;
    quote = owner ? memrchr(text + 1, '"', owner - text - 1) : quote;
    const char *const *fields =
        SHAPES("\" #%d ", "\" daemon ", "\" prio=%d", "\" os_prio=%d", "\" Id=%d", "\" cpu=%d");
    return quote && shape_skip_any(quote, fields) ? quote : NULL;
}

bool jstack_owns_line(struct line *line)
{
    return find_name_end(line->text) ||
           shape_skip_any(line->text, SHAPES("java.lang.Thread.State: ", "Full thread dump "));
}

static enum thread_state state_in(const char *text)
{
    if (strstr(text, "RUNNABLE"))
        return STATE_RUNNING;
    return strstr(text, "WAITING") || strstr(text, "BLOCKED") ? STATE_SLEEPING : STATE_UNKNOWN;
}

// Java calls a thread RUNNABLE while it waits in native code.
static bool is_native_wait(const char *method)
{
    static const char *const waits[] = {
        "sun.nio.ch.EPoll.wait",
        "sun.nio.ch.Net.poll",
        "sun.nio.ch.Net.accept",
        "sun.nio.ch.ServerSocketChannelImpl.accept0",
        "sun.nio.fs.LinuxWatchService.poll",
        "java.net.PlainSocketImpl.socketAccept",
        "java.net.SocketInputStream.socketRead0",
        "java.lang.ref.Reference.waitForReferencePendingList",
        "%*.waitForProcessExit",
        "%*.epollWait",
        NULL,
    };
    return shape_skip_any(method, waits);
}

// The JVM's own threads have no Java frames, and are called runnable whatever they do.
static void end_thread(struct jstack *jstack)
{
    struct backtraces *in = &jstack->backtraces;
    if (in->has_header && in->frames.len != HOTSPOT_FRAME_LIMIT)
        vec_each(frame, &jstack->carrier)
            vec_push(&in->frames, *frame);
    jstack->carrier.len = 0;
    if (!in->frames.len && in->state == STATE_RUNNING)
        in->state = STATE_UNKNOWN;
    backtraces_end_stack(in);
}

static bool header_goes_on(char *text, const struct line *next)
{
    (void)text;
    return shape_skip_any(next->text, SHAPES("%w=%d", "[0x%x]", "runnable", "waiting ", "sleeping",
                                             "in Object.wait()", "Object.wait()", "on condition",
                                             "condition", "for monitor", "monitor entry", "entry"));
}

static void read_header(struct jstack *in, const char *text)
{
    end_thread(in);
    in->in_deadlock_report = false;
    const char *end = find_name_end(text);
    struct thread_key key = {
        .pid = in->pid,
        .name = profile_string_n(in->backtraces.reader->profile, text + 1, end - text - 1)};
    const char *fields = backtraces_unwrap(&in->backtraces, end, header_goes_on);
    // Hexadecimal in older versions, and decimal in newer ones.
    const char *nid = strstr(fields, " nid=");
    long long tid = nid ? strtoll(nid + strlen(" nid="), NULL, 0) : 0;
    key.tid = tid > 0 && tid <= INT32_MAX ? tid : 0;
    backtraces_begin_thread(&in->backtraces, key);
    in->backtraces.state = state_in(fields);
    in->backtraces.reader->understood++;
}

static bool frame_goes_on(char *text, const struct line *next)
{
    return !*text ? shape_skip(next->text, "%w(") != NULL
                  : !strchr(text, ')') && shape_skip(next->text, "%w)");
}

// "app//" and "java.base@17/" name a loader and a module, but the slash in "A$$Lambda/0x7f.run" is
// part of a class's name.
static char *skip_module(char *name)
{
    for (char *at = name; (at = strchr(at, '/')) && !isdigit((uint8_t) * ++at);)
        name = at;
    return name;
}

static void add_frame(struct backtraces *in, const char *name, struct frame frame)
{
    frame.name = profile_string(in->reader->profile, name);
    if (!in->frames.len && is_native_wait(name))
        in->state = STATE_SLEEPING;
    vec_push(&in->frames, reader_frame(in->reader, frame));
}

// "app.Main.work(java.base@17/Main.java:12)"
static struct error *read_frame(struct backtraces *in, char *text)
{
    text = backtraces_unwrap(in, text, frame_goes_on);
    char *open = strchr(text, '('), *close = open ? strchr(open, ')') : NULL;
    if (!close && in->has_header) {
        TRY(backtraces_refuse_if_cut(in));
        backtraces_gap(in);
    }
    if (!backtraces_expect_unnumbered(in) || !close)
        return NULL;
    *open = *close = '\0';
    struct frame frame = {0};
    reader_source(in->reader, path_basename(open + 1), &frame);
    add_frame(in, skip_module(text), frame);
    return NULL;
}

// jhsdb's "- app.Main.work(int) @bci=3, line=12 (Interpreted frame)"
static void read_jhsdb_frame(struct backtraces *in, char *text)
{
    *strchr(text, '(') = '\0';
    if (backtraces_expect_unnumbered(in))
        add_frame(in, shape_skip(text, "- "), (struct frame){0});
}

// The JVM prints a virtual thread's frames after those of its carrier, which are their callers.
static void begin_virtual_thread(struct jstack *in)
{
    if (in->carrier.len) {
        backtraces_gap(&in->backtraces);
        return;
    }
    vec_each(frame, &in->backtraces.frames)
        vec_push(&in->carrier, *frame);
    in->backtraces.frames.len = 0;
}

// A dump's heading, and what it says of locks, compilers and the heap.
static bool is_chatter(const char *text)
{
    static const char *const starts[] = {
        "- ",
        "#",
        "JDK version:",
        "Threads class SMR info:",
        "_java_thread_list",
        "_to_delete_list",
        "0x%x",
        "}",
        "No compile task",
        "Compiling:",
        "Carrying virtual thread",
        "JavaThread state:",
        "Locked ownable synchronizers:",
        "Number of locked synchronizers",
        "region size %dK",
        "%*used %d",
        "%a space %dK, %d",
        NULL,
    };
    return shape_skip_any(text, starts) || strcmp(text, "Heap") == 0;
}

static bool starts_exception(const char *text)
{
    return shape_skip_any(text, SHAPES("Exception in thread ", "Caused by: ")) ||
           (shape_skip(text, "%a.%a") &&
            (strstr(text, "Exception") || strstr(text, "Error") || strstr(text, "Throwable")));
}

// The program's own output may come anywhere in a SIGQUIT dump. The frames of an exception that it
// prints must not be taken for the thread's.
static void read_stray_line(struct jstack *jstack)
{
    struct backtraces *in = &jstack->backtraces;
    bool is_exception = starts_exception(in->line.text);
    if (in->frames.len ? is_exception && in->is_past_blank : in->follows_blank)
        end_thread(jstack);
    else if (in->has_header && is_exception)
        backtraces_gap(in);
    backtraces_skip(in);
}

static struct error *read_line(struct jstack *in)
{
    struct backtraces *backtraces = &in->backtraces;
    char *text = backtraces->line.text;
    if (find_name_end(text)) {
        read_header(in, text);
    } else if (shape_skip_any(text, SHAPES("Full thread dump", "JNI global ref"))) {
        end_thread(in);
        in->in_deadlock_report = false;
    } else if (shape_skip(text, "Found one Java-level deadlock")) {
        end_thread(in);
        in->in_deadlock_report = true;
        reader_note(backtraces->reader, "the JVM reports a deadlock; those threads count once, "
                                        "though it prints their stacks twice");
    } else if (in->in_deadlock_report) {
        in->in_deadlock_report = !shape_skip(text, "Found %d deadlock");
    } else if (shape_skip(text, "at ") || strcmp(text, "at") == 0) {
        return read_frame(backtraces, text + 2 + strspn(text + 2, " \t"));
    } else if (shape_skip(text, "- %w(")) {
        read_jhsdb_frame(backtraces, text);
    } else if (shape_skip(text, "Mounted virtual thread")) {
        begin_virtual_thread(in);
    } else if (shape_skip(text, "java.lang.Thread.State:")) {
        // Each thread has one such line, so a header is missing if frames came before.
        if (backtraces->frames.len || !backtraces->has_header) {
            end_thread(in);
            backtraces_begin_thread(backtraces, (struct thread_key){.pid = in->pid});
        }
        backtraces->state = state_in(text);
    } else if (strcmp(text, "...") == 0) {
        backtraces_truncate(backtraces);
    } else if (shape_is(text, "%d:")) {
        in->pid = reader_id(text); // jcmd's first line
    } else if (!is_chatter(text)) {
        read_stray_line(in);
    }
    return NULL;
}

struct error *jstack_read(struct reader *reader)
{
    CLEANUP(jstack_deinit)
    struct jstack in = {.backtraces = {.reader = reader, .tool_limit = HOTSPOT_FRAME_LIMIT}};
    while (backtraces_next_line(&in.backtraces))
        TRY(read_line(&in));
    end_thread(&in);
    return backtraces_finish(&in.backtraces);
}
