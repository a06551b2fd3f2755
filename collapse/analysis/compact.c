#include "collapse/analysis/compact.h"

#include "collapse/profile/copier.h"

static stack_id drop_handle(struct copier *copier, stack_id parent, frame_id id)
{
    struct frame frame = copier->from->frames.data[id];
    struct module module = copier->from->modules.data[frame.module];
    module = (struct module){.name = copier_string(copier, module.name),
                             .path = copier_string(copier, module.path),
                             .build_id = copier_string(copier, module.build_id)};
    frame.module = profile_module(copier->to, module);
    frame.name = copier_string(copier, frame.name);
    frame.file = copier_string(copier, frame.file);
    return profile_stack(copier->to, parent, profile_frame(copier->to, frame));
}

struct profile *profile_compact(const struct profile *profile, bool keep_times)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, profile_create());
    copier.rewrite = drop_handle;
    copier_info(&copier);
    copier.to->info.has_times &= keep_times;
    copier_all_runs(&copier);
    return copier.to;
}
