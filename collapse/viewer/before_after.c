#include "collapse/viewer/before_after.h"

#include "collapse/profile/copier.h"

#include <string.h>

static void add_side(struct profile *both, const struct profile *side, const char *name)
{
    thread_id id = profile_thread(both, (struct thread_key){.name = profile_string(both, name)});
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, side, both);
    vec_each(thread, &side->threads)
        vec_each(run, &thread->runs) {
            struct run copy = copier_run(&copier, *run);
            copy.part = both->info.has_parts ? copy.part : PART_UNKNOWN;
            profile_add_run(both, id, copy);
        }
}

struct profile *before_after_join(const struct profile *before, const struct profile *after)
{
    struct profile *both = profile_create();
    both->info.unit = profile_string(both, profile_text(after, after->info.unit));
    const char *first = profile_title(before), *second = profile_title(after);
    CLEANUP(free_ptr) char *title = mem_printf("%s → %s", first, second);
    bool differ = *first && *second && strcmp(first, second) != 0;
    both->info.command = profile_string(both, differ ? title : *second ? second : first);
    both->info.has_states = before->info.has_states && after->info.has_states;
    both->info.has_parts = (before->info.has_parts || after->info.has_parts) &&
                           profile_tells_parts(before) && profile_tells_parts(after);
    add_side(both, before, "before");
    add_side(both, after, "after");
    return both;
}
