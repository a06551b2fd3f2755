#include "collapse/format/shape.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

static bool is_of_kind(uint8_t c, char kind, char stop)
{
    switch (kind) {
    case 'd':
        return isdigit(c);
    case 'x':
        return isxdigit(c);
    case 'a':
        return isalpha(c);
    case 'w':
        return c && !isblank(c) && c != (uint8_t)stop;
    default:
        return isblank(c);
    }
}

static char *search(const char *text, const char *shape)
{
    char *end = NULL;
    // What does not fit after a run of blanks does not fit after a part of it either.
    for (; !end && (text = strchr(text, *shape)); text += *shape == ' ' ? strspn(text, " \t") : 1)
        end = shape_skip(text, shape);
    return end;
}

char *shape_skip(const char *text, const char *shape)
{
    for (; *shape; shape++) {
        const char *start = text;
        if (*shape == '%' && shape[1] == '*')
            return search(text, shape + 2);
        if (*shape == '%' || *shape == ' ') {
            shape += *shape == '%';
            while (is_of_kind(*text, *shape, shape[1]))
                text++;
        } else {
            text += *text == *shape;
        }
        if (text == start)
            return NULL;
    }
    return (char *)text;
}

char *shape_skip_any(const char *text, const char *const *shapes)
{
    char *end = NULL;
    for (; !end && *shapes; shapes++)
        end = shape_skip(text, *shapes);
    return end;
}

bool shape_is(const char *text, const char *shape)
{
    const char *end = shape_skip(text, shape);
    return end && !*end;
}
