#include "collapse/analysis/compact.h"

#include "collapse/profile/copier.h"

struct profile *profile_compact(const struct profile *profile, bool keep_times)
{
    CLEANUP(copier_deinit) struct copier copier;
    copier_init(&copier, profile, profile_create());
    copier.drops_handles = true;
    copier_info(&copier);
    copier.to->info.has_times &= keep_times;
    copier_all_runs(&copier);
    return copier.to;
}
