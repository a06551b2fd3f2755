#include "collapse/viewer/before_after.h"

#include "collapse/profile/copier.h"

static void add_side(struct profile *both, const struct profile *side, const char *name)
{
    thread_id id = profile_thread(both, (struct thread_key){.name = profile_string(both, name)});
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, side, both);
    vec_each(thread, &side->threads)
        vec_each(run, &thread->runs)
            profile_add_run(both, id, copier_run(&copier, *run));
}

struct profile *before_after_join(const struct profile *before, const struct profile *after)
{
    struct profile *both = profile_create();
    both->info.unit = profile_string(both, profile_text(after, after->info.unit));
    both->info.command = profile_string(both, profile_text(after, after->info.command));
    both->info.has_states = before->info.has_states && after->info.has_states;
    add_side(both, before, "before");
    add_side(both, after, "after");
    return both;
}
