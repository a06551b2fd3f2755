#include "collapse/format/format.h"

#include "collapse/base/text.h"
#include "collapse/viewer/viewer.h"

#include <string.h>

const struct format formats[] = {
    {
        .name = "folded",
        .suffixes = {".folded", ".collapsed", ".txt"},
        .viewer = "pmp view %s, flamegraph.pl or speedscope",
        .write = folded_write,
    },
    {
        .name = "html",
        .suffixes = {".html", ".htm"},
        .viewer = "any browser",
        .keeps_threads = true,
        .keeps_times = true,
        .write = html_write,
        .write_diff = html_write_diff,
    },
    {
        .name = "svg",
        .suffixes = {".svg"},
        .viewer = "any browser",
        .write = svg_write,
        .write_diff = svg_write_diff,
    },
    {0},
};

const struct format *format_by_name(const char *name)
{
    for (const struct format *format = formats; format->name; format++)
        if (strcmp(format->name, name) == 0)
            return format;
    return NULL;
}

const struct format *format_by_path(const char *path)
{
    CLEANUP(free_ptr)
    char *plain = mem_copy(path, strlen(path) - (text_ends_with(path, ".gz") ? 3 : 0));
    const struct format *best = NULL;
    size_t longest = 0;
    for (const struct format *format = formats; format->name; format++) {
        for (size_t i = 0; i < ARRAY_LEN(format->suffixes) && format->suffixes[i]; i++) {
            const char *suffix = format->suffixes[i];
            if (text_ends_with(plain, suffix) && strlen(suffix) > longest) {
                best = format;
                longest = strlen(suffix);
            }
        }
    }
    return best;
}
