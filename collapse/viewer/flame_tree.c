#include "collapse/viewer/flame_tree.h"

#include "collapse/analysis/name_tree.h"

#include <string.h>

// Gives each stack its node.
static node_id *merge_stacks(flame_tree *tree, const struct profile *profile)
{
    CLEANUP(name_tree_deinit) struct name_tree names;
    name_tree_init(&names);
    node_id *nodes = name_tree_add(&names, profile);
    vec_each(node, &names.nodes) {
        uint32_t depth = tree->len ? tree->data[node->parent].depth + 1 : 0;
        vec_push(tree, (struct flame_node){.parent = node->parent, .depth = depth});
    }
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        struct flame_node *node = &tree->data[nodes[id]];
        string_id module = profile->modules.data[profile_leaf(profile, id)->module].name;
        node->has_namesakes |= module && node->module && module != node->module;
        node->module = module ?: node->module;
        node->frame = profile->stacks.data[id].frame;
    }
    return nodes;
}

void flame_tree_init(flame_tree *tree, const struct profile *profile, bool compares)
{
    *tree = (flame_tree){0};
    CLEANUP(free_ptr) node_id *nodes = merge_stacks(tree, profile);
    for (thread_id id = 0; id < profile->threads.len; id++) {
        vec_each(run, &profile->threads.data[id].runs) {
            struct flame_node *node = &tree->data[nodes[run->stack]];
            node->total[compares ? id : 0] += run->weight;
            node->running += run->state == STATE_RUNNING ? run->weight : 0;
            node->cpu += run->part == PART_CPU ? run->weight : 0;
            node->queued += run->part == PART_QUEUED ? run->weight : 0;
        }
    }
    for (struct flame_node *node = vec_last(tree); node > tree->data; node--) {
        struct flame_node *parent = &tree->data[node->parent];
        parent->total[0] += node->total[0];
        parent->total[1] += node->total[1];
        parent->running += node->running;
        parent->cpu += node->cpu;
        parent->queued += node->queued;
    }
}

static int compare_boxes(const void *left, const void *right, void *context)
{
    const struct flame_box *a = left, *b = right;
    const struct profile *profile = context;
    if (a->node->depth != b->node->depth)
        return COMPARE(a->node->depth, b->node->depth);
    if (a->width != b->width)
        return COMPARE(b->width, a->width);
    int by_name = strcmp(profile_text(profile, profile->frames.data[a->node->frame].name),
                         profile_text(profile, profile->frames.data[b->node->frame].name));
    return by_name ?: COMPARE(a->node, b->node);
}

bool flame_tree_lay_out(const flame_tree *tree, const struct profile *profile, int side,
                        double min_width, flame_boxes *boxes)
{
    weight_t whole = tree->data[0].total[side];
    bool has_all = true;
    vec_each(node, tree) {
        if (node->total[side] > 0 && node->total[side] >= whole * min_width)
            vec_push(boxes, (struct flame_box){node, 0, (double)(node->total[side] / whole)});
        else
            has_all &= !node->total[side];
    }
    if (!boxes->len)
        return true;
    qsort_r(boxes->data, boxes->len, sizeof(*boxes->data), compare_boxes, (void *)profile);

    // Where each node's next child begins.
    CLEANUP(free_ptr) double *next_left = mem_zeroed(tree->len, sizeof(double));
    for (struct flame_box *box = boxes->data + 1; box <= vec_last(boxes); box++) {
        box->left = next_left[box->node - tree->data] = next_left[box->node->parent];
        next_left[box->node->parent] += box->width;
    }
    return has_all;
}
