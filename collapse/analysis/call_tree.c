#include "collapse/analysis/call_tree.h"

#include "collapse/analysis/totals.h"

#include <string.h>

// A tree is grown from the top, and only where a branch is heavy enough to be shown: the whole
// tree of callers can be far larger than the profile.
struct member {
    node_id node; // in the tree of names, the frame that the branch has come to
    string_id name;
    weight_t weight;
};

struct branch {
    struct tree_row row;
    size_t first, count; // its members
};

struct grower {
    struct call_tree *tree;
    const struct name_node *nodes;
    bool inverted;
    weight_t threshold;
    weight_t *selves, *totals; // by node
    node_id *first_children, *next_siblings;
    VEC(struct member) members;
    VEC(struct branch) pending;
};

static int compare_members(const void *left, const void *right)
{
    return COMPARE(((const struct member *)left)->name, ((const struct member *)right)->name);
}

// Lightest first, since they are taken from the end.
static int compare_branches(const void *left, const void *right)
{
    const struct tree_row *a = left, *b = right;
    return COMPARE(a->total, b->total) ?: strcmp(b->name, a->name);
}

// Makes a branch for each name among the members from `first` on.
static void split_members(struct grower *grower, size_t first, uint32_t depth)
{
    struct member *members = grower->members.data;
    size_t end = grower->members.len, before = grower->pending.len;
    if (first == end)
        return;
    qsort(members + first, end - first, sizeof(*members), compare_members);
    for (size_t next = first; first < end; first = next) {
        struct tree_row row = {.name = name_tree_name(&grower->tree->names, members[first].node),
                               .depth = depth};
        for (; next < end && members[next].name == members[first].name; next++)
            row.total += members[next].weight;
        row.self = !grower->inverted ? grower->selves[members[first].node] : depth ? 0 : row.total;
        if (row.total >= grower->threshold)
            vec_push(&grower->pending, (struct branch){row, first, next - first});
        else
            grower->tree->left_out++;
    }
    if (grower->pending.len > before)
        qsort(grower->pending.data + before, grower->pending.len - before, sizeof(struct branch),
              compare_branches);
}

static void add_member(struct grower *grower, node_id node, weight_t weight)
{
    if (node && weight > 0)
        vec_push(&grower->members, (struct member){node, grower->nodes[node].name, weight});
}

static void add_children(struct grower *grower, node_id parent)
{
    for (node_id child = grower->first_children[parent]; child;
         child = grower->next_siblings[child])
        add_member(grower, child, grower->totals[child]);
}

static void grow(struct grower *grower)
{
    for (node_id node = 1; grower->inverted && node < grower->tree->names.nodes.len; node++)
        add_member(grower, node, grower->selves[node]);
    if (!grower->inverted)
        add_children(grower, 0);
    split_members(grower, 0, 0);
    while (grower->pending.len) {
        struct branch branch = grower->pending.data[--grower->pending.len];
        vec_push(&grower->tree->rows, branch.row);
        size_t first = grower->members.len;
        for (size_t i = branch.first; i < branch.first + branch.count; i++) {
            struct member member = grower->members.data[i];
            if (grower->inverted)
                add_member(grower, grower->nodes[member.node].parent, member.weight);
            else
                add_children(grower, member.node);
        }
        split_members(grower, first, branch.row.depth + 1);
    }
}

// A child is never heavier than its parent and comes after it, so what is kept stays a tree.
static int compare_ranks(const void *left, const void *right)
{
    const struct tree_row *a = *(struct tree_row *const *)left,
                          *b = *(struct tree_row *const *)right;
    return COMPARE(b->total, a->total) ?: COMPARE(a, b);
}

static void keep_heaviest(struct call_tree *tree, size_t count)
{
    CLEANUP(vec_deinit) VEC(struct tree_row *) ranked = {0};
    vec_each(row, &tree->rows)
        vec_push(&ranked, row);
    vec_sort(&ranked, compare_ranks);
    for (size_t i = count; i < ranked.len; i++)
        ranked.data[i]->name = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < tree->rows.len; i++) {
        struct tree_row row = tree->rows.data[i];
        if (row.name && row.depth <= (kept ? tree->rows.data[kept - 1].depth + 1 : 0))
            tree->rows.data[kept++] = row;
    }
    tree->left_out += tree->rows.len - kept;
    tree->rows.len = kept;
}

static void mark_siblings(struct call_tree *tree)
{
    CLEANUP(vec_deinit) VEC(struct tree_row *) path = {0};
    vec_each(row, &tree->rows) {
        row->is_last_child = true;
        row->is_only_child = path.len <= row->depth;
        if (!row->is_only_child) {
            path.data[row->depth]->is_last_child = path.data[row->depth]->is_only_child = false;
            path.len = row->depth;
        }
        vec_push(&path, row);
    }
}

void call_tree_init(struct call_tree *tree, const struct profile *profile, bool inverted,
                    double min_share, size_t max_rows)
{
    *tree = (struct call_tree){0};
    name_tree_init(&tree->names);
    CLEANUP(free_ptr) node_id *nodes = name_tree_add(&tree->names, profile);
    CLEANUP(free_ptr) weight_t *by_stack = stack_weights(profile, 0);
    size_t count = tree->names.nodes.len;
    CLEANUP(free_ptr) weight_t *selves = name_tree_weights(&tree->names, profile, nodes, by_stack);
    CLEANUP(free_ptr) weight_t *totals = mem_copy(selves, count * sizeof(*selves));
    CLEANUP(free_ptr) node_id *links = mem_zeroed(2 * count, sizeof(*links));
    struct grower grower = {.tree = tree,
                            .nodes = tree->names.nodes.data,
                            .inverted = inverted,
                            .selves = selves,
                            .totals = totals,
                            .first_children = links,
                            .next_siblings = links + count};
    for (node_id node = count - 1; node > 0; node--) {
        node_id parent = grower.nodes[node].parent;
        totals[parent] += totals[node];
        grower.next_siblings[node] = grower.first_children[parent];
        grower.first_children[parent] = node;
    }
    tree->weight = totals[0];
    grower.threshold = totals[0] * min_share;
    grow(&grower);
    vec_deinit(&grower.members);
    vec_deinit(&grower.pending);
    if (max_rows && tree->rows.len > max_rows)
        keep_heaviest(tree, max_rows);
    mark_siblings(tree);
}

void call_tree_deinit(struct call_tree *tree)
{
    vec_deinit(&tree->rows);
    name_tree_deinit(&tree->names);
}
