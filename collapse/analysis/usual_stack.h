// The one stack that best stands for some samples.
#pragma once

#include "collapse/profile/profile.h"

struct weighed_stack {
    stack_id stack;
    weight_t weight;
};

// All zeros is empty.
struct stack_tally {
    struct int_map row_by_stack;
    VEC(struct weighed_stack) rows;
    weight_t total;
};

void stack_tally_add(struct stack_tally *tally, stack_id stack, weight_t weight);
void stack_tally_deinit(struct stack_tally *tally);

struct usual_stack {
    stack_id whole; // one of the samples': from the root on, it takes the commonest call each time
    stack_id sure;  // the outer part of that which most of the samples share
};

// Frames of one name are alike. All zeros for an empty tally.
struct usual_stack stack_tally_usual(const struct stack_tally *tally,
                                     const struct profile *profile);
// The weight of the samples that are in the same function as the stack's leaf, by the same calls.
weight_t stack_tally_within(const struct stack_tally *tally, const struct profile *profile,
                            stack_id stack);
