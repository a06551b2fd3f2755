// A profile's stacks merged by function name, as a flame graph draws them.
#pragma once

#include "collapse/profile/profile.h"

struct flame_node {
    uint32_t parent; // below the node's own index; node 0 stands for the whole profile
    uint32_t depth;
    frame_id frame;       // one of the frames with this name here; 0 if there is none
    string_id module;     // the name of the module of one of them that has any
    bool has_namesakes;   // they are of several modules
    weight_t total[2];    // by side in a comparison, otherwise only the first
    weight_t running;     // the part of the totals in which the thread was running
    weight_t cpu, queued; // and those of that which are known
};

typedef VEC(struct flame_node) flame_tree;

// With `compares`, the profile comes from before_after_join. Free the tree with vec_deinit.
void flame_tree_init(flame_tree *tree, const struct profile *profile, bool compares);

struct flame_box {
    const struct flame_node *node;
    double left, width; // as shares of the whole
};

typedef VEC(struct flame_box) flame_boxes;

// Fills an empty list with a box for each node that has at least `min_width` of one side: row by
// row from the root, with heavier siblings to the left. False if any node is thinner.
bool flame_tree_lay_out(const flame_tree *tree, const struct profile *profile, int side,
                        double min_width, flame_boxes *boxes);
