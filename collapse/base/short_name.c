#include "collapse/base/short_name.h"

#include "collapse/base/text.h"

#include <string.h>

// How a bracket changes the depth. `*at` moves past it, or past the signs of an operator.
static int take_character(const char **at)
{
    const char *from = *at;
    if (text_starts_with(from, "operator")) {
        *at += strlen("operator");
        *at += strspn(*at, "<>=-");
        return 0;
    }
    *at += text_starts_with(from, "->") ? 2 : 1;
    return (strchr("<([{", *from) != NULL) - (strchr(">)]}", *from) != NULL);
}

// Not so where brackets stand for a name, as in "Foo.<init>". An operator's come after a blank.
static bool opens_type_arguments(const char *name, const char *at)
{
    if (*at != '<' || at == name)
        return false;
    return at[-1] == ' ' ? at - name > 1 && at[-2] == '<' : !strchr(":.", at[-1]);
}

static struct text without_type_arguments(const char *name, const char *ellipsis)
{
    struct text brief = {0};
    const char *kept = name, *opened = NULL;
    int depth = 0;
    for (const char *at = name; *at;) {
        if (!depth)
            opened = opens_type_arguments(name, at) ? at : NULL;
        depth += take_character(&at);
        depth = depth < 0 ? 0 : depth;
        if (!depth && opened && at > text_skip_characters(opened, strlen("<int>"))) {
            text_append(&brief, kept, opened - kept);
            text_printf(&brief, "<%s>", ellipsis);
            kept = at;
        }
    }
    text_printf(&brief, "%s", kept);
    return brief;
}

// How much of the text at `at` joins a scope to the name in it. A closure is no name by itself.
static size_t joint_size(const char *at, bool has_dots)
{
    if (text_starts_with(at, "::"))
        return at[2] && !strchr("<{", at[2]) ? 2 : 0;
    if (text_starts_with(at, "+0x"))
        return 1;
    return (*at == '`' || (has_dots && strchr("./:", *at))) && at[1] &&
           !strchr("<{:0123456789", at[1]);
}

// Not so in a command line, or in a file's name before an address.
static bool has_dotted_scopes(const char *name)
{
    const char *space = strchr(name, ' ');
    return (!space || space[1] == '(') && !strstr(name, "+0x");
}

char *short_text(const char *text, size_t room, const char *ellipsis)
{
    enum { ROOM_FOR_BOTH_ENDS = 16 };
    size_t length = text_characters(text), tail = room >= ROOM_FOR_BOTH_ENDS ? room / 3 : 0;
    if (length <= room)
        return mem_strdup(text);
    const char *head_end = text_skip_characters(text, room - text_characters(ellipsis) - tail);
    return mem_printf("%.*s%s%s", (int)(head_end - text), text, ellipsis,
                      text_skip_characters(text, length - tail));
}

char *short_name(const char *name, size_t room, const char *ellipsis)
{
    enum { SHORTEST_STUB = 3 };
    if (text_characters(name) <= room)
        return mem_strdup(name);
    CLEANUP(text_deinit) struct text brief = without_type_arguments(name, ellipsis);
    size_t length = text_characters(brief.data), spare = room - text_characters(ellipsis);
    if (length <= room)
        return mem_strdup(brief.data);

    // It keeps as many of the last parts as fit, and the start of the one before.
    const char *part = brief.data, *fits_from = text_skip_characters(part, length - spare);
    bool has_dots = has_dotted_scopes(brief.data);
    int depth = 0;
    for (const char *at = brief.data; *at;) {
        size_t joint = depth || at == brief.data ? 0 : joint_size(at, has_dots);
        if (joint && at + joint >= fits_from) {
            size_t rest = text_characters(at);
            if (rest + SHORTEST_STUB > spare)
                return mem_printf("%s%s", ellipsis, at + joint);
            const char *stub_end = text_skip_characters(part, spare - rest);
            const char *arguments = strchrnul(part + 1, '<');
            stub_end = arguments < stub_end ? arguments : stub_end;
            return mem_printf("%.*s%s%s", (int)(stub_end - part), part, ellipsis, at);
        }
        if (joint)
            part = at += joint;
        else
            depth += take_character(&at);
        depth = depth < 0 ? 0 : depth;
    }
    return short_text(part, room, ellipsis);
}
