#include "pmp/runtime/plumbing.h"

#include "pmp/runtime/runtimes.h"

#include <string.h>

bool plumbing_has_module(const char *name)
{
    for (const struct runtime *const *runtime = runtimes; *name && *runtime; runtime++)
        if (patterns_match((*runtime)->plumbing.modules, name))
            return true;
    return false;
}

static bool has_source_file(const char *path)
{
    for (const struct runtime *const *runtime = runtimes; *path && *runtime; runtime++)
        if (patterns_match((*runtime)->plumbing.source_files, path) ||
            ((*runtime)->plumbing.has_source_file && (*runtime)->plumbing.has_source_file(path)))
            return true;
    return false;
}

// Folded text carries the module in the name: "libc.so.6`poll", "libc.so.6+0x12" or "[libc.so.6]".
static bool names_plumbing_module(const char *name)
{
    const char *end = strchr(name, '`') ?: strstr(name, "+0x");
    if (!end && *name == '[' && text_ends_with(name, "]"))
        end = strrchr(++name, ']');
    CLEANUP(free_ptr) char *module = mem_copy(name, end ? end - name : 0);
    return plumbing_has_module(module);
}

// `label` may have a module before the function's name, and a line after it.
static bool has_function(const char *label)
{
    const char *tick = strchr(label, '`');
    CLEANUP(free_ptr) char *name = mem_strdup(tick ? tick + 1 : label);
    char *line = text_ends_with(name, ")") ? strstr(name, " (") : NULL;
    if (line)
        *line = '\0';
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        const struct plumbing *plumbing = &(*runtime)->plumbing;
        CLEANUP(free_ptr) char *copy = plumbing->has_function ? mem_strdup(name) : NULL;
        if (patterns_match(plumbing->functions, name) || (copy && plumbing->has_function(copy)))
            return true;
    }
    return false;
}

void plumbing_mark(struct profile *profile)
{
    vec_each(frame, &profile->frames) {
        const char *name = profile_text(profile, frame->name);
        const char *module = profile_text(profile, profile->modules.data[frame->module].name);
        const struct runtime *runtime = runtime_of_frame(profile, frame);
        bool is_built_in = runtime && runtime->plumbing.has_built_ins && !frame->file;
        frame->is_plumbing =
            frame->kind != FRAME_LABEL && (is_built_in || plumbing_has_module(module) ||
                                           has_source_file(profile_text(profile, frame->file)) ||
                                           names_plumbing_module(name) || has_function(name));
        frame->is_language = runtime;
        frame->is_host = !runtime && runtimes_of_module(module);
    }
}
