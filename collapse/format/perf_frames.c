#include "collapse/format/perf_frames.h"

#include "collapse/format/perf_line.h"

// Quotes go, and the L of a Java class, as they do in stackcollapse-perf.pl.
static frame_id add_symbol(struct reader *reader, char *symbol, struct frame frame, bool is_jit)
{
    char *kept = symbol;
    for (const char *at = symbol; *at; at++)
        if (*at != '"' && *at != '\'')
            *kept++ = *at;
    *kept = '\0';
    bool is_java_class = is_jit && *symbol == 'L' && symbol[strcspn(symbol, "/:; ")] == '/';
    return reader_symbol(reader, symbol + is_java_class, frame);
}

static void parse_frame(struct perf_frames *known, char *text)
{
    struct reader *reader = known->reader;
    struct frame frame = {0};
    char *module = perf_find_module(text), *end = module ?: strchr(text, '\0');
    known->has_modules |= module != NULL;
    bool is_jit = module && text_ends_with(module, ".map)");
    if (module && strcmp(module, "(inlined)") == 0) {
        frame.inline_depth = 1;
    } else if (module && strcmp(module, "([unknown])") != 0) {
        size_t len =
            strlen(module) - strlen(text_ends_with(module, " (deleted))") ? "( (deleted))" : "()");
        frame.module = reader_module(reader, profile_string_n(reader->profile, module + 1, len), 0);
    }
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    char *offset = strrchr(text, '+');
    if (offset && text_starts_with(offset, "+0x"))
        *offset = '\0';

    // Java's perf maps give inlined calls as "outer->inner".
    for (char *at = end; is_jit && (at = memrchr(text, '>', at - text));) {
        if (at > text + 1 && at[-1] == '-' && at[1]) {
            struct frame inlined = {.module = frame.module, .inline_depth = 1};
            vec_push(&known->frames, add_symbol(reader, at + 1, inlined, true));
            *--at = '\0';
        }
    }
    vec_push(&known->frames, add_symbol(reader, text, frame, is_jit));
    vec_push(&known->frames, 0);
}

void perf_frames_append(struct perf_frames *known, char *text, size_t len, frame_list *out)
{
    string_id id = strings_intern(&known->texts, text, len);
    if (id == known->starts.len) {
        vec_push(&known->starts, known->frames.len);
        parse_frame(known, text);
    }
    for (const frame_id *at = known->frames.data + known->starts.data[id]; *at; at++)
        vec_push(out, *at);
}

void perf_frames_init(struct perf_frames *known, struct reader *reader)
{
    *known = (struct perf_frames){.reader = reader};
    // The empty text, of a frame that has only an address.
    vec_push(&known->starts, 0);
    parse_frame(known, (char[]){""});
}

void perf_frames_deinit(struct perf_frames *known)
{
    strings_deinit(&known->texts);
    vec_deinit(&known->starts);
    vec_deinit(&known->frames);
}
