#include "collapse/analysis/compared_roots.h"

#include "collapse/analysis/label.h"
#include "collapse/analysis/name_tree.h"
#include "collapse/analysis/totals.h"

bool profile_names_processes(const struct profile *profile)
{
    vec_each(thread, &profile->threads)
        if (thread->key.process_name)
            return true;
    return false;
}

static uint64_t key_of(const struct profile *profile, string_id name)
{
    CLEANUP(text_deinit) struct text spelled = {0};
    name_spell_as_folded(&spelled, profile_text(profile, name), true);
    return hash_bytes(spelled.data, spelled.len);
}

static void add_processes(struct int_map *names, const struct profile *profile)
{
    vec_each(thread, &profile->threads)
        if (thread->runs.len && thread->key.process_name)
            int_map_set(names, key_of(profile, thread->key.process_name), true);
}

// If each has one that the other lacks, that may be one program under two names.
static bool one_has_all_processes(const struct profile *side, const struct profile *other)
{
    CLEANUP(int_map_deinit) struct int_map ours = {0};
    CLEANUP(int_map_deinit) struct int_map theirs = {0};
    add_processes(&ours, side);
    add_processes(&theirs, other);
    size_t most = ours.count > theirs.count ? ours.count : theirs.count;
    add_processes(&ours, other);
    return ours.count == most;
}

static bool starts_with_processes_of(const struct profile *text, const struct profile *side)
{
    CLEANUP(int_map_deinit) struct int_map names = {0};
    add_processes(&names, side);
    CLEANUP(free_ptr) weight_t *weights = stack_weights(text, 0);
    weight_t rooted = 0;
    for (stack_id id = text->stacks.len - 1; id > 0; id--) {
        if (profile_parent(text, id))
            weights[profile_parent(text, id)] += weights[id];
        else if (int_map_get(&names, key_of(text, profile_leaf(text, id)->name)))
            rooted += weights[id];
    }
    return rooted > profile_total(text) / 2;
}

unsigned labels_to_compare(unsigned labels, const struct profile *side, const struct profile *other)
{
    unsigned asked = labels & ~LABEL_NO_DEFAULT;
    unsigned wanted = labels_with_default(labels, side) | labels_with_default(labels, other);
    if (wanted == asked || !profile_names_processes(side))
        return asked;
    bool match = profile_names_processes(other) ? one_has_all_processes(side, other)
                                                : starts_with_processes_of(other, side);
    return match ? wanted : asked;
}
