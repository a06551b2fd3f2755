// Everything about one function: the stacks through it, its callers and its callees.
#pragma once

#include "collapse/analysis/name_tree.h"
#include "collapse/analysis/totals.h"
#include "collapse/base/error.h"

struct lookup {
    weight_t weight;  // of the whole profile
    weight_t through; // of the samples that hold any of the functions
    struct totals functions, callers, callees;

    struct name_tree names;
    VEC(struct found_stack {
        weight_t weight;
        node_id node;
    })
    stacks;           // heaviest first
    bool *is_matched; // by name in `names`
};

// `query` is a function's name; or else its id; or else a POSIX extended expression.
// Fails if no function matches. Call lookup_deinit either way.
MUST_USE struct error *lookup_init(struct lookup *lookup, const struct profile *profile,
                                   const char *query);
void lookup_deinit(struct lookup *lookup);
