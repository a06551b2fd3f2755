// A call tree, or a tree of callers, as rows in the order that they are read in.
#pragma once

#include "collapse/analysis/name_tree.h"

struct tree_row {
    const char *name; // belongs to the tree
    weight_t self;    // in a tree of callers, only the outermost rows have any
    weight_t total;
    uint32_t depth;
    bool is_only_child;
    bool is_last_child;
};

struct call_tree {
    weight_t weight;
    VEC(struct tree_row) rows; // depth first, heaviest first
    size_t left_out;           // branches below the threshold
    struct name_tree names;
};

// Keeps the branches that have `min_share` of the weight, and of those the `max_rows` heaviest
// (0 for all).
void call_tree_init(struct call_tree *tree, const struct profile *profile, bool inverted,
                    double min_share, size_t max_rows);
void call_tree_deinit(struct call_tree *tree);
