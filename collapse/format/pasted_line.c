#include "collapse/format/pasted_line.h"

#include "collapse/base/text.h"
#include "collapse/format/shape.h"

#include <ctype.h>

// The last byte of the code that starts with this ESC, or NULL if it is not a known one.
static const char *end_of_code(const char *code)
{
    const char *last = NULL;
    if (code[1] == '[') {
        last = code + 2 + strspn(code + 2, "0123456789;:?");
    } else if (text_starts_with(code, "\033]8;")) {
        last = code + 1 + strcspn(code + 1, "\a\033");
        last += *last == '\033';
    } else if (text_starts_with(code, "\033(B")) {
        last = code + 2;
    }
    return last && !*last ? last - 1 : last;
}

void line_remove_styling(struct line *line)
{
    char *kept = strpbrk(line->text, "\033\xc2");
    if (!kept)
        return;
    for (const char *at = kept, *last; *at; at++) {
        if (*at == '\033' && (last = end_of_code(at))) {
            at = last;
        } else if (text_starts_with(at, "\xc2\xa0")) {
            *kept++ = ' ';
            at++;
        } else {
            *kept++ = *at;
        }
    }
    line_set_text(line, line->text, kept);
}

// A part of a prefix ends with one blank. Any more are the line's own indentation.
static char *past_blank(char *end)
{
    return !end || !*end ? end : isblank((uint8_t)*end) ? end + 1 : NULL;
}

static char *skip_optional(char *text, const char *const *shapes)
{
    return shape_skip_any(text, shapes) ?: text;
}

// "Dec 25 09:08:17", "2026-12-25T09:08:17.5+01:00", "[2026/12/25 09:08:17,500]" and their like.
static char *skip_time(char *text)
{
    bool in_brackets = *text == '[';
    text = skip_optional(text + in_brackets,
                         SHAPES("%d-%d-%dT", "%d-%d-%d ", "%d/%d/%d ", "%a %d-%d-%d ", "%a %d "));
    text = shape_skip(text, "%d:%d:%d");
    if (!text)
        return NULL;
    text = skip_optional(text, SHAPES(".%d", ",%d"));
    text = skip_optional(text, SHAPES("Z", "+%d:%d", "-%d:%d", "+%d", "-%d"));
    return in_brackets ? shape_skip(text, "]") : text;
}

// What syslog and the journal put after the time: perhaps a zone, then "HOST PROGRAM[PID]:".
static char *skip_source(char *text)
{
    char *end = shape_skip_any(text, SHAPES("%w[%d]:", "%w %w[%d]:", "%w %w %w[%d]:"));
    if (end)
        return past_blank(end);
    // With no pid, these lines of gdb and eu-stack have that shape too.
    if (shape_skip_any(text, SHAPES("TID %d:", "Backtrace stopped:")))
        return NULL;
    return past_blank(shape_skip(text, "%w %w:"));
}

// "[pod/web-5f/app]" from kubectl, and "web-1  |" from Docker Compose.
static char *skip_container(char *text)
{
    char *at = text;
    while (isalnum((uint8_t)*at) || *at == '-' || *at == '_' || *at == '.')
        at++;
    return past_blank(shape_skip(at, at > text ? " |" : "[pod/%w]"));
}

static char *skip_quote_marks(char *text, struct line *line)
{
    for (size_t marks; (marks = strspn(text, ">"));) {
        // Not ">::run", with which the rest of a wrapped C++ name can start.
        if (text[marks] && strchr(":,)*&", text[marks]))
            break;
        line->quote_marks += marks;
        text += marks + (text[marks] == ' ');
    }
    return text;
}

// rsyslog writes a tab as "#011", a line's end as "#012" and ESC as "#033".
static void unescape(char *text)
{
    char *kept = text;
    for (const char *at = text; *at; at++) {
        bool is_code = *at == '#' && shape_skip_any(at, SHAPES("#011", "#012", "#015", "#033"));
        *kept++ = is_code ? (char)((at[2] - '0') * 8 + at[3] - '0') : *at;
        at += is_code ? 3 : 0;
    }
    *kept = '\0';
}

static char *skip_log_fields(char *text)
{
    text = skip_container(text) ?: text;
    char *after_time =
        past_blank(skip_time(text) ?: shape_skip_any(text, SHAPES("[%d.%d]", "[ %d.%d]")));
    // Seconds since 1970 are too plain a shape to count without a source.
    char *after_seconds = after_time ? NULL : shape_skip(text, "%d.%d ");
    char *message = after_time || after_seconds ? skip_source(after_time ?: after_seconds) : NULL;
    if (message) {
        unescape(message);
        return message;
    }
    if (!after_time)
        return text;
    // A container's log as it lies on a Kubernetes node.
    return past_blank(shape_skip_any(after_time, SHAPES("stdout F", "stderr F"))) ?: after_time;
}

static void take_first_line(struct line *line, char *text)
{
    char *end = strchrnul(text, '\n');
    line->packed = *end ? end + 1 : NULL;
    line->is_indented = false;
    line_set_text(line, text, end);
}

bool line_remove_prefix(struct line *line)
{
    if (*line->text == '#')
        return false;
    char *text = skip_log_fields(skip_quote_marks(line->text, line));
    if (text == line->text)
        return false;
    take_first_line(line, text);
    line_remove_styling(line);
    return true;
}

bool line_unpack_next(struct line *line)
{
    if (!line->packed)
        return false;
    take_first_line(line, line->packed);
    line_remove_styling(line);
    return true;
}
