#include "pmp/symbol/advice.h"

#include "collapse/analysis/totals.h"
#include "pmp/runtime/advice.h"

// A module is worth a note when its unnamed frames make up this much of all frames, or of the
// innermost ones. The two that start every thread in a stripped libc seldom do.
static const double many_frames = 0.25, many_leaves = 0.10;
enum { MAX_MODULE_NOTES = 3 };

struct module_tally {
    module_id id;
    weight_t unnamed_frames, unnamed_leaves;
};

static int compare_tallies(const void *left, const void *right)
{
    const struct module_tally *a = left, *b = right;
    return COMPARE(b->unnamed_frames, a->unnamed_frames) ?: COMPARE(a->id, b->id);
}

static void note_module(const struct profile *profile, module_id id, const char *subject,
                        struct notes *notes)
{
    const struct module *module = &profile->modules.data[id];
    const char *name = profile_text(profile, module->name);
    if (!notes_raise_topic(notes,
                           module->build_id ? profile_text(profile, module->build_id) : name))
        return;
    if (module->build_id)
        notes_add(notes,
                  "%s unnamed code in %s (build id %s); install its debug symbols, or use "
                  "--debug-dir or DEBUGINFOD_URLS",
                  subject, name, profile_text(profile, module->build_id));
    else
        notes_add(notes,
                  "%s unnamed code in %s, which has no build id; run a copy that is not stripped",
                  subject, name);
}

static void note_unnamed(const struct profile *profile, module_id id, double share,
                         const char *of_what, struct notes *notes)
{
    CLEANUP(free_ptr) char *subject = mem_printf("%.0f%% of %s are", 100 * share, of_what);
    note_module(profile, id, subject, notes);
}

void symbol_advise_on(const struct profile *named, const struct frame *frame, struct notes *notes)
{
    if (frame->kind == FRAME_UNNAMED && frame->module &&
        profile_text(named, named->modules.data[frame->module].name)[0] != '[')
        note_module(named, frame->module, "the verdict speaks of", notes);
}

// Sorts `modules`.
static void advise_on_modules(const struct profile *profile, struct module_tally *modules,
                              struct notes *notes)
{
    CLEANUP(free_ptr) weight_t *self = stack_weights(profile, 0);
    CLEANUP(free_ptr) weight_t *below = mem_zeroed(profile->stacks.len, sizeof(*below));
    weight_t frames = 0;
    for (stack_id id = profile->stacks.len - 1; id; id--) {
        const struct frame *frame = profile_leaf(profile, id);
        weight_t total = self[id] + below[id];
        below[profile_parent(profile, id)] += total;
        frames += total;
        if (frame->kind == FRAME_UNNAMED) {
            modules[frame->module].unnamed_frames += total;
            modules[frame->module].unnamed_leaves += self[id];
        }
    }

    qsort(modules, profile->modules.len, sizeof(*modules), compare_tallies);
    for (size_t i = 0, noted = 0; i < profile->modules.len && noted < MAX_MODULE_NOTES; i++) {
        const struct module_tally *tally = &modules[i];
        // Nothing can be installed for [vdso], and [jit] has advice of its own.
        if (!tally->id || !tally->unnamed_frames ||
            profile_text(profile, profile->modules.data[tally->id].name)[0] == '[')
            continue;
        double of_frames = tally->unnamed_frames / frames;
        double of_leaves = tally->unnamed_leaves / below[0];
        if (of_frames >= many_frames)
            note_unnamed(profile, tally->id, of_frames, "frames", notes);
        else if (of_leaves >= many_leaves)
            note_unnamed(profile, tally->id, of_leaves, "innermost frames", notes);
        noted += of_frames >= many_frames || of_leaves >= many_leaves;
    }
}

void symbol_advise(const struct profile *named, struct notes *notes)
{
    CLEANUP(free_ptr)
    struct module_tally *modules = mem_zeroed(named->modules.len, sizeof(*modules));
    for (module_id id = 0; id < named->modules.len; id++)
        modules[id].id = id;
    runtimes_advise(named, notes);
    advise_on_modules(named, modules, notes);
}
