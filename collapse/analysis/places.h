// Where in a program each stack is: a tree of calls by name, without the plumbing at a stack's end.
//
// Every stack's place is a leaf of its own under its innermost function, so a function's own time
// can be told from that of its callees.
#pragma once

#include "collapse/profile/profile.h"

typedef uint32_t place_id; // 0 is above all roots

struct place {
    place_id parent, root;
    uint32_t depth;
    uint32_t own_depth;   // counting only functions outside the plumbing
    uint32_t order, size; // it and all below it have the next `size` orders
};

struct places {
    VEC(struct place) all;
    place_id *by_stack;
    string_id *entry_by_stack; // the function by which it has entered that plumbing, or 0
    place_id truncated;        // the root of the stacks that have no other, or 0
};

struct places places_of(const struct profile *profile);
void places_deinit(struct places *places);

// Each place lies within itself.
static inline bool place_is_within(const struct places *places, place_id inner, place_id outer)
{
    const struct place *all = places->all.data;
    return all[inner].order - all[outer].order < all[outer].size;
}

// The innermost place within which both lie.
place_id places_shared(const struct places *places, place_id a, place_id b);
bool place_is_truncated(const struct places *places, place_id place);
