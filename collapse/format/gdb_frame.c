#include "collapse/format/gdb_frame.h"

#include "collapse/format/backtraces.h"
#include "collapse/format/shape.h"

#include <ctype.h>

// Leaves the space before the arguments, which is all that a frame with an empty name has.
static char *skip_address(char *text)
{
    char *end = shape_skip_any(text, SHAPES("0x%x in", "0x%x:", "<unavailable> in", "0x%x"));
    return end && (!*end || *end == ' ') ? end : text;
}

static bool is_word(const char *text, const char *word)
{
    size_t len = strlen(word);
    return strncmp(text, word, len) == 0 && (!text[len] || text[len] == ' ');
}

static bool starts_location(const char *text)
{
    return is_word(text, "at") || is_word(text, "from");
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

bool gdb_frame_has_arguments(char *text)
{
    return find_arguments(text);
}

bool gdb_frame_has_location(char *text)
{
    char *arguments = find_arguments(text);
    return arguments && find_location(arguments);
}

static bool is_remark(const char *text)
{
    return *text == '<' && text_ends_with(text, ">") && !strchr(text, '=');
}

static bool is_library(const char *path)
{
    return text_ends_with(path, ".so") || strstr(path, ".so.");
}

// A frame filter, such as GLib's, also puts "at" before a program or a library.
static bool is_whole_location(const char *location)
{
    const char *place = strchr(location, ' ');
    return place &&
           (*location == 'f' || place[1] == '/' || is_library(place) || shape_skip(place, "%*:%d"));
}

bool gdb_frame_is_complete(char *text)
{
    char *arguments = find_arguments(text = skip_address(text));
    if (!arguments)
        return is_remark(text) || shape_skip_any(text, SHAPES("%*+%d", "%*+ 0x")) ||
               strstr(text, " in ") || strstr(text, " from ") ||
               (strstr(text, " at ") && is_whole_location(strstr(text, " at ") + 1));
    const char *location = find_location(arguments);
    return location ? is_whole_location(location) : text_ends_with(text, ")");
}

// gdb indents what it wraps. A mail program does not, so there the two lines must show that they
// belong together.
bool gdb_frame_goes_on(char *text, const struct line *next)
{
    if (shape_skip_any(next->text,
                       SHAPES("Thread %d (", "(gdb)", "[Inferior ", "--Type <", "---Type <")))
        return false;
    if (starts_location(next->text) && !gdb_frame_has_location(text))
        return true;
    if (gdb_frame_is_complete(text))
        return false;
    if (next->is_indented || !*skip_address(text) || text_ends_with(text, " at") ||
        text_ends_with(text, " from") || find_arguments(text) || backtraces_has_open_bracket(text))
        return true;
    return *next->text == '(' || find_arguments(next->text) || strstr(next->text, "::");
}

static module_id module_at(struct reader *reader, const char *path)
{
    return reader_module(reader, profile_string(reader->profile, path), 0);
}

static void read_location(struct reader *reader, const char *location, struct frame *frame)
{
    const char *place = strchr(location, ' ');
    if (!place || (*location == 'a' && reader_source(reader, place + 1, frame)))
        return;
    if (*location != 'a' || is_library(place) || !strchr(path_basename(place), '.'))
        frame->module = module_at(reader, place + 1);
}

// "NAME(ARGUMENTS)+OFFSET in LIBRARY at FILE:LINE" or "NAME + OFFSET (ARGUMENTS)" from a pstack;
// "NAME at FILE:LINE" or "NAME from LIBRARY" from pt-pmp.
static void cut_all_but_name(struct reader *reader, char *text, struct frame *frame)
{
    static const char *const marks[] = {" at ", " from ", " in "};
    for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
        char *location = strstr(text, marks[i]);
        if (location) {
            read_location(reader, location + 1, frame);
            *location = '\0';
        }
    }
    char *offset = strstr(text, " + 0x") ?: strrchr(text, '+');
    if (offset && (*offset == ' ' || isdigit((uint8_t)offset[1])))
        *offset = '\0';
    char *mark = strstr(text, "!(");
    if (mark && (mark - text < 8 || !text_starts_with(mark - 8, "operator")))
        *mark = '\0';
}

frame_id gdb_frame_parse(struct reader *reader, char *text)
{
    struct frame frame = {0};
    char *arguments = find_arguments(text = skip_address(text));
    if (arguments) {
        const char *location = find_location(arguments);
        if (location)
            read_location(reader, location, &frame);
        *arguments = '\0';
    } else {
        cut_all_but_name(reader, text, &frame);
    }
    text += *text == ' ';
    // What Python makes of the name that a frame filter does not have.
    if (!frame.line && strcmp(text, "None") == 0)
        *text = '\0';
    return reader_symbol(reader, text, frame);
}
