// A call tree by name alone: stacks that differ only in addresses or lines share a node, and so
// can the stacks of several profiles.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/profile.h"

// What stands for the frames of a sample that has none.
#define FRAME_NAME_NO_STACK "[no stack]"

typedef uint32_t node_id; // 0 is the root, which has no name; a parent comes before its children

struct name_tree {
    struct strings names;
    VEC(struct name_node {
        node_id parent;
        string_id name;
    })
    nodes;
    struct hash_index index;
    bool spells_as_folded;
};

// Writes into `out`, which is empty, what folded text has for a frame of that name.
void name_spell_as_folded(struct text *out, const char *name, bool is_outermost);

void name_tree_init(struct name_tree *tree);
void name_tree_deinit(struct name_tree *tree);

// Adds every stack, and returns each one's node, by stack id. The caller frees the array.
node_id *name_tree_add(struct name_tree *tree, const struct profile *profile);
// Turns weights by stack into weights by node, once the tree is complete. The caller frees them.
weight_t *name_tree_weights(const struct name_tree *tree, const struct profile *profile,
                            const node_id *nodes, const weight_t *by_stack);

static inline const char *name_tree_name(const struct name_tree *tree, node_id node)
{
    return strings_text(&tree->names, tree->nodes.data[node].name);
}
