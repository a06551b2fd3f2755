#include "collapse/analysis/name_tree.h"

#include <string.h>

void name_tree_init(struct name_tree *tree)
{
    *tree = (struct name_tree){0};
    vec_push(&tree->nodes, (struct name_node){0});
}

void name_tree_deinit(struct name_tree *tree)
{
    strings_deinit(&tree->names);
    vec_deinit(&tree->nodes);
    hash_index_deinit(&tree->index);
}

struct wanted_node {
    const struct name_node *nodes;
    struct name_node node;
};

static bool node_matches(const void *key, uint32_t row)
{
    const struct wanted_node *wanted = key;
    return memcmp(&wanted->nodes[row], &wanted->node, sizeof(wanted->node)) == 0;
}

static node_id name_tree_child(struct name_tree *tree, node_id parent, string_id name)
{
    struct wanted_node wanted = {tree->nodes.data, {parent, name}};
    uint64_t hash = hash_u64((uint64_t)parent << 32 | name);
    node_id node = hash_index_find(&tree->index, hash, node_matches, &wanted);
    if (node)
        return node;
    hash_index_add(&tree->index, hash, tree->nodes.len);
    vec_push(&tree->nodes, wanted.node);
    return tree->nodes.len - 1;
}

void name_spell_as_folded(struct text *out, const char *name, bool is_outermost)
{
    name += strspn(name, " ");
    size_t len = strlen(name);
    while (len && name[len - 1] == ' ')
        len--;
    if (!len) {
        text_printf(out, "[unnamed]");
        return;
    }
    // It would read as a comment.
    if (is_outermost && (*name == '#' || text_starts_with(name, "//")))
        text_append(out, "_", 1);
    text_append(out, name, len);
    for (char *at = out->data; (at = strchr(at, ';'));)
        *at = ':';
    // flamegraph.pl reads a space and a number at the end of a frame as a second count.
    char *space = strrchr(out->data, ' ');
    if (space && space[1] >= '0' && space[1] <= '9' && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
}

static string_id add_name(struct name_tree *tree, const char *name, bool is_outermost)
{
    if (!tree->spells_as_folded)
        return strings_intern(&tree->names, name, strlen(name));
    CLEANUP(text_deinit) struct text spelled = {0};
    name_spell_as_folded(&spelled, name, is_outermost);
    return strings_intern(&tree->names, spelled.data, spelled.len);
}

node_id *name_tree_add(struct name_tree *tree, const struct profile *profile)
{
    CLEANUP(free_ptr)
    string_id *names = mem_zeroed(2 * strings_count(&profile->strings), sizeof(*names));
    node_id *nodes = mem_zeroed(profile->stacks.len, sizeof(*nodes));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        stack_id parent = profile_parent(profile, id);
        string_id name = profile_leaf(profile, id)->name, *known = &names[2 * name + !parent];
        if (!*known)
            *known = add_name(tree, profile_text(profile, name), !parent);
        nodes[id] = name_tree_child(tree, nodes[parent], *known);
    }
    nodes[0] = name_tree_child(tree, 0, add_name(tree, FRAME_NAME_NO_STACK, true));
    return nodes;
}

weight_t *name_tree_weights(const struct name_tree *tree, const struct profile *profile,
                            const node_id *nodes, const weight_t *by_stack)
{
    weight_t *by_node = mem_zeroed(tree->nodes.len, sizeof(*by_node));
    for (stack_id id = 0; id < profile->stacks.len; id++)
        if (by_stack[id])
            by_node[nodes[id]] += by_stack[id];
    return by_node;
}
