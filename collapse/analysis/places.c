#include "collapse/analysis/places.h"

#include "collapse/analysis/plumbing.h"

#include <string.h>

static place_id child_of(struct places *places, struct int_map *known, place_id parent,
                         string_id name, bool is_own)
{
    uint64_t key = (uint64_t)parent << 32 | name;
    place_id id = int_map_get(known, key);
    if (id)
        return id;
    id = places->all.len;
    struct place above = places->all.data[parent];
    vec_push(&places->all, (struct place){parent, above.root ?: id, above.depth + 1,
                                          above.own_depth + is_own, .size = 1});
    int_map_set(known, key, id);
    return id;
}

// A parent comes before its children.
static void put_in_order(struct places *places)
{
    struct place *all = places->all.data;
    for (place_id id = places->all.len - 1; id; id--)
        all[all[id].parent].size += all[id].size;
    CLEANUP(free_ptr) uint32_t *used = mem_zeroed(places->all.len, sizeof(*used));
    for (place_id id = 1; id < places->all.len; id++) {
        all[id].order = all[all[id].parent].order + 1 + used[all[id].parent];
        used[all[id].parent] += all[id].size;
    }
}

struct places places_of(const struct profile *profile)
{
    size_t count = profile->stacks.len;
    struct places places = {.by_stack = mem_zeroed(count, sizeof(place_id)),
                            .entry_by_stack = mem_zeroed(count, sizeof(string_id))};
    CLEANUP(int_map_deinit) struct int_map known = {0};
    CLEANUP(free_ptr) place_id *calls = mem_zeroed(count, sizeof(place_id));
    vec_push(&places.all, (struct place){.size = 1});
    for (stack_id id = 1; id < count; id++) {
        const struct frame *frame = profile_leaf(profile, id);
        stack_id parent = profile_parent(profile, id);
        bool is_plumbing = frame_is_plumbing(frame);
        calls[id] = child_of(&places, &known, calls[parent], frame->name,
                             !is_plumbing && frame->kind != FRAME_LABEL);
        if (parent && is_plumbing && !frame->is_language) {
            places.by_stack[id] = places.by_stack[parent];
            places.entry_by_stack[id] = places.entry_by_stack[parent] ?: frame->name;
        } else {
            places.by_stack[id] = child_of(&places, &known, calls[id], 0, false);
        }
        if (!parent && strcmp(profile_text(profile, frame->name), FRAME_NAME_TRUNCATED) == 0)
            places.truncated = calls[id];
    }
    put_in_order(&places);
    return places;
}

void places_deinit(struct places *places)
{
    vec_deinit(&places->all);
    free(places->by_stack);
    free(places->entry_by_stack);
}

place_id places_shared(const struct places *places, place_id a, place_id b)
{
    while (!place_is_within(places, b, a))
        a = places->all.data[a].parent;
    return a;
}

bool place_is_truncated(const struct places *places, place_id place)
{
    return !place || places->all.data[place].root == places->truncated;
}
