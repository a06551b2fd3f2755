#include "pmp/core/advice.h"

enum { MOST_NOTES = 4, MOST_LISTED = 8 };

struct name_list {
    struct text text;
    size_t count;
};

static void name_list_deinit(struct name_list *list)
{
    text_deinit(&list->text);
}

static void add_name(struct name_list *list, const struct core_module *module)
{
    if (++list->count <= MOST_LISTED)
        text_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", path_basename(module->path));
}

static const char *finish(struct name_list *list)
{
    if (list->count > MOST_LISTED)
        text_printf(&list->text, " and %zu more", list->count - MOST_LISTED);
    return text_str(&list->text);
}

static void note_missing(const struct core_module *module, struct notes *notes)
{
    const char *option = module->is_program ? "--exe" : "--sysroot";
    const char *build_id = module->head ? module->head->build_id : "";
    if (module->other_build)
        notes_add(notes, "%s; stacks may end there until %s leads to the right one",
                  module->other_build, option);
    else if (module->head)
        notes_add(notes, "%s%s%s%s was not found; stacks may end there until %s leads to it",
                  module->path, *build_id ? " (build id " : "", build_id, *build_id ? ")" : "",
                  option);
    else
        notes_add(
            notes,
            "the core lacks the build id of %s, so stacks may end there; if you know that a file "
            "is the same, %s has it used",
            module->path, module->is_program ? "--exe FILE" : "--sysroot DIR (such as /)");
}

// The program comes first, since it is mapped lowest.
static void advise_on_missing(const struct core_modules *modules, struct notes *notes)
{
    size_t count = 0;
    CLEANUP(name_list_deinit) struct name_list others = {0};
    vec_each(module, &modules->all) {
        if (module->found && module->is_program && module->other_build)
            notes_add(notes, "%s", module->other_build);
        if (module->found || !module->is_loaded || !(module->head || module->is_head_lost))
            continue;
        if (++count <= MOST_NOTES)
            note_missing(module, notes);
        else
            add_name(&others, module);
    }
    if (others.count)
        notes_add(notes, "also missing or of another build: %s", finish(&others));
}

static bool has_frames(const struct profile *profile, const struct core_module *module)
{
    vec_each(each, &profile->modules)
        if (strcmp(profile_text(profile, each->path), module->path) == 0)
            return true;
    return module->image_fd >= 0;
}

void core_advise(const struct core_modules *modules, const struct profile *profile,
                 struct notes *notes)
{
    advise_on_missing(modules, notes);
    CLEANUP(name_list_deinit) struct name_list alike = {0};
    CLEANUP(name_list_deinit) struct name_list unchecked = {0};
    vec_each(module, &modules->all)
        if (module->is_unproven && has_frames(profile, module))
            add_name(module->is_head_lost ? &unchecked : &alike, module);
    if (alike.count)
        notes_add(notes, "%s %s no build id, and could be compared with the core only in part",
                  finish(&alike), alike.count > 1 ? "have" : "has");
    if (unchecked.count)
        notes_add(notes, "used unchecked, since the core lacks the build id: %s",
                  finish(&unchecked));
}
