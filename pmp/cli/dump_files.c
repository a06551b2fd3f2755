#include "pmp/cli/dump_files.h"

#include "collapse/format/other_formats.h"
#include "pmp/core/advice.h"
#include "pmp/hang/gather/from_core.h"
#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/naming.h"
#include "pmp/hang/saved/saved_dump.h"
#include "pmp/hang/variable_namer.h"
#include "pmp/runtime/wait_names.h"

#include <errno.h>
#include <unistd.h>

bool dump_files_own(struct input *input)
{
    struct bytes head = input_head(input);
    return core_file_owns_head(head) || saved_dump_owns_head(head);
}

static struct error *load_core(struct input *input, const char *path, const struct options *options,
                               bool wants_tasks, struct notes *notes, struct snapshot **out)
{
    const word_list *dirs = &options->debug_dirs;
    CLEANUP(core_target_close_at_exit) struct core_target *core = NULL;
    TRY(core_target_open(
        input, path, (struct core_search){options->exe, options->sysroot, dirs->data, dirs->len},
        notes, &core));
    struct core_wishes wishes = {dirs->data, dirs->len, options->max_depth, options->is_native,
                                 wants_tasks};
    *out = gather_from_core(core, wishes, notes);
    CLEANUP(notes_destroy_at_exit) struct notes *advice = notes_create();
    core_advise(&core->modules, (*out)->profile, advice);
    for (const char *line; (line = notes_take(advice));) {
        notes_add(notes, "%s", line);
        text_append(&(*out)->warnings, line, strlen(line) + 1);
    }
    return NULL;
}

// The names of frames may tell what a futex stands for.
static void name_futexes(struct snapshot *snapshot, struct symbolizer *symbolizer,
                         bool has_new_names)
{
    CLEANUP(variable_namer_deinit) struct variable_namer namer = {.symbolizer = symbolizer};
    vec_each(thread, &snapshot->threads) {
        struct wait *wait = &thread->wait;
        if (wait->object != ON_FUTEX)
            continue;
        if (has_new_names && wait->kind == WAITS_FUTEX) {
            futex_use_identify(snapshot, thread);
            wait->is_refused = false; // the arguments that would show it are not saved
        }
        const char *path = snapshot_text(snapshot, wait->futex.module_path);
        struct module_ref module = {path_basename(path), path,
                                    .build_id = snapshot_text(snapshot, wait->futex.build_id)};
        if (!wait->futex.variable && wait->futex.build_id)
            variable_namer_name(&namer, snapshot, wait, module, wait->futex.module_offset);
    }
}

// Files are looked for by build id, so a root or a program is only one more place to look.
static void name_later(struct snapshot *snapshot, const struct options *options,
                       struct notes *notes)
{
    CLEANUP(vec_deinit) word_list dirs = {0};
    vec_each(dir, &options->debug_dirs)
        vec_push(&dirs, *dir);
    if (options->sysroot)
        vec_push(&dirs, options->sysroot);
    if (options->exe)
        vec_push(&dirs, options->exe);
    CLEANUP(symbolizer_destroy_at_exit)
    struct symbolizer *symbolizer = symbolizer_create(
        (struct symbolizer_config){.debug_dirs = dirs.data, .debug_dir_count = dirs.len}, notes);
    bool needs_names = profile_has_unnamed_frames(snapshot->profile);
    if (needs_names)
        snapshot_name_frames(snapshot, profile_namer_later(symbolizer));
    name_futexes(snapshot, symbolizer, needs_names);
}

struct error *dump_files_load(struct input *input, const char *path, const struct options *options,
                              bool wants_tasks, struct notes *notes, struct snapshot **out)
{
    if (core_file_owns_head(input_head(input)))
        return load_core(input, path, options, wants_tasks, notes, out);
    TRY(saved_dump_read(input, out));
    const struct text *warnings = &(*out)->warnings;
    for (size_t at = 0; at < warnings->len; at += strlen(warnings->data + at) + 1)
        notes_add(notes, "when its core was read: %s", warnings->data + at);
    name_later(*out, options, notes);
    return NULL;
}

static struct error *refuse(struct input *input)
{
    struct bytes head = input_head(input);
    const char *text = (const char *)head.data;
    TRY(input_failure(input));
    if (!head.size)
        return error_new("it is empty");
    static const uint8_t no_header[sizeof(Elf64_Ehdr)];
    if (head.size > sizeof(no_header) && memcmp(head.data, no_header, sizeof(no_header)) == 0)
        return error_new("it starts with zeros, as a core does that gcore could not finish, for "
                         "lack of room or by ulimit -f; nothing can be told from that");
    if (text_starts_with(text, "\177ELF"))
        return error_new("this is a program, not a core; give the core alone, and this as --exe");
    if (text_starts_with(text, "{\"verdict\"") || strstr(text, "\nOne look at pid ") ||
        strstr(text, "\nWatched for ") || strstr(text, "\nCore of pid "))
        return error_new("this is the report of a dump, which cannot be read back; save a dump "
                         "with -o FILE.json");
    const char *other = other_format_by_head(head);
    return error_new("%s", other
                               ?: "this is neither a core nor a dump that pmp has saved; pmp "
                                  "report reads profiles and other tools' thread dumps");
}

struct error *dump_files_open(const char *path, const struct options *options, struct notes *notes,
                              struct snapshot **out)
{
    CLEANUP(input_destroy_at_exit) struct input *input = NULL;
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        return error_usage("standard input is a terminal; name a file, or pipe one in");
    struct error *err = input_open(path, &input);
    if (err && err->code == ENOENT && !strpbrk(path, "/.") && strcmp(path, "core") != 0) {
        error_destroy(err);
        return error_usage("there is no file '%s'; name a process with -p: pmp dump -p %s", path,
                           path);
    }
    if (!err)
        err = dump_files_own(input) ? dump_files_load(input, path, options, true, notes, out)
                                    : refuse(input);
    return error_wrap(err, "%s", input_display_name(path));
}
