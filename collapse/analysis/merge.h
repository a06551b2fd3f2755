// Adds profiles together: periods of one recording, or recordings from several hosts.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

// All zeros is an empty sum.
struct merger {
    struct profile *sum;
    const char *first_name;
    size_t count;
    int64_t earliest_ns; // relative to the first profile's start, as are the times in `sum`
};

// Fails, naming both, if the units differ. A profile with no samples fits any unit.
MUST_USE struct error *profiles_check_units(const struct profile *a, const char *a_name,
                                            const struct profile *b, const char *b_name);

// Takes over `profile`. Profiles that know when they began share a timeline; others follow what
// came before. `name` must outlive the merger.
MUST_USE struct error *merger_add(struct merger *merger, struct profile *profile, const char *name,
                                  struct notes *notes);
// Hands over the sum of one profile or more.
struct profile *merger_finish(struct merger *merger);
void merger_deinit(struct merger *merger);
