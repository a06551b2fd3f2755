// A profile taken apart for a report: by thread or process, and into running and waiting.
#pragma once

#include "collapse/analysis/totals.h"
#include "collapse/profile/copier.h"

// The samples of some states.
struct section {
    // "running", "waiting" or "unknown", or the name of a part; NULL if the profile has no states.
    const char *name;
    const char *title; // the same for people
    bool has_parts;    // it is the running one, and sections_of_parts takes it apart
    bool is_of_holders;
    struct totals totals;
    // Only for waiting and queued samples, each of which is charged to its first caller outside the
    // plumbing: by that caller's name id, the plumbing function in which most of its waits begin.
    struct int_map waits_in;
};

typedef VEC(struct section) section_list;

// The sections that have any samples.
section_list sections_of(const struct profile *profile);
// The same for the parts of running: cpu, unknown and queued.
section_list sections_of_parts(const struct profile *profile);
// One section for the samples that wait for a lock whose holder has been joined, each charged to
// the holder's stack; or none. Its `waits_in` gives the awaited id that a function is charged most
// for.
section_list sections_of_holders(const struct profile *profile);
void sections_deinit(section_list *sections);

// Threads that the labels of --show do not tell apart.
struct group {
    char *title;
    weight_t weight;
    VEC(thread_id) threads;
};

typedef VEC(struct group) group_list;

// The enum label bits that form groups.
unsigned group_labels(unsigned labels);
// Heaviest first. None if `labels` names no process or thread.
group_list groups_of(const struct profile *profile, unsigned labels);
void groups_deinit(group_list *groups);
// A profile of that group alone. One copier from the whole profile serves all of its groups.
struct profile *group_profile(struct copier *copier, const struct group *group);
