#include "collapse/format/format.h"

#include "collapse/base/text.h"
#include "collapse/viewer/viewer.h"

#include <string.h>

const struct format formats[] = {
    // Before "folded", which owns its lines too, so that it wins only if it owns them all.
    {.name = "folded-diff", .read = folded_diff_read, .owns_line = folded_diff_owns_line},
    {
        .name = "folded",
        .suffixes = {".folded", ".collapsed", ".txt"},
        .viewer = "pmp view %s, flamegraph.pl or speedscope",
        .write = folded_write,
        .write_diff = folded_write_diff,
        .read = folded_read,
        .owns_line = folded_owns_line,
    },
    {.name = "folded-inclusive", .read = folded_inclusive_read},
    {
        .name = "firefox",
        .suffixes = {".json"},
        .viewer = "pmp view %s or https://profiler.firefox.com",
        .keeps_threads = true,
        .keeps_parts = true,
        .keeps_times = true,
        .keeps_holders = true,
        .keeps_everything = true,
        .write = firefox_write,
        .read = firefox_read,
        .json_key = "threads",
    },
    {
        .name = "speedscope",
        .suffixes = {".speedscope.json", ".speedscope"},
        .viewer = "speedscope %s or https://www.speedscope.app",
        .keeps_threads = true,
        .keeps_times = true,
        .write = speedscope_write,
        .read = speedscope_read,
        .json_key = "profiles",
    },
    {
        .name = "pprof",
        .suffixes = {".pb", ".pprof"},
        .viewer = "go tool pprof -http=localhost: %s",
        .always_gzipped = true,
        .keeps_threads = true,
        .keeps_parts = true,
        .write = pprof_write,
        .read = pprof_read,
        .has_choice = true,
        .owns_head = pprof_owns_head,
    },
    {.name = "gdb", .is_dump = true, .read = gdb_read, .owns_line = gdb_owns_line},
    {.name = "eu-stack", .is_dump = true, .read = eu_stack_read, .owns_line = eu_stack_owns_line},
    {
        .name = "systemd-coredump",
        .is_dump = true,
        .read = coredump_read,
        .owns_line = coredump_owns_line,
    },
    {.name = "jstack", .is_dump = true, .read = jstack_read, .owns_line = jstack_owns_line},
    {.name = "go", .is_dump = true, .read = goroutines_read, .owns_line = goroutines_owns_line},
    {.name = "perf", .read = perf_read, .has_choice = true, .owns_line = perf_owns_line},
    {
        .name = "html",
        .suffixes = {".html", ".htm"},
        .viewer = "any browser",
        .keeps_threads = true,
        .keeps_times = true,
        .keeps_holders = true,
        .write = html_write,
        .write_labelling = html_write_labelling,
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

struct error *compression_by_path(const char *path, bool *gzip)
{
    static const char *const others[] = {".zst", ".zstd", ".xz",  ".lzma", ".lz",   ".lz4",
                                         ".lzo", ".bz2",  ".bz",  ".br",   ".sz",   ".z",
                                         ".zip", ".7z",   ".rar", ".tgz",  ".gzip", ".svgz"};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (path_has_suffix(path, others[i]))
            return error_usage(
                "cannot write %s: pmp does not write %s files; end the name with .gz "
                "to compress it",
                path, strrchr(path, '.'));
    *gzip = path_has_suffix(path, ".gz");
    return NULL;
}

const struct format *format_by_path(const char *path)
{
    CLEANUP(free_ptr)
    char *plain = mem_copy(path, strlen(path) - (path_has_suffix(path, ".gz") ? 3 : 0));
    const struct format *best = NULL;
    size_t longest = 0;
    for (const struct format *format = formats; format->name; format++) {
        for (size_t i = 0; i < ARRAY_LEN(format->suffixes) && format->suffixes[i]; i++) {
            const char *suffix = format->suffixes[i];
            if (path_has_suffix(plain, suffix) && strlen(suffix) > longest) {
                best = format;
                longest = strlen(suffix);
            }
        }
    }
    return best;
}
