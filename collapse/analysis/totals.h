// Self and total weight for each function, and its callers and callees.
//
// A function is a name. A sample counts once towards a function, however often that recurs in it.
// Everything here starts from weights by stack, so the caller chooses which samples count.
#pragma once

#include "collapse/profile/profile.h"

// Bits for enum thread_state, as in struct selection. 0 means every state.
enum {
    STATES_UNKNOWN = 1 << STATE_UNKNOWN,
    STATES_RUNNING = 1 << STATE_RUNNING,
    STATES_WAITING = 1 << STATE_SLEEPING | 1 << STATE_DISK | 1 << STATE_STOPPED,
};

// The weight of the samples in these states, by stack id. The caller frees the array.
weight_t *stack_weights(const struct profile *profile, unsigned states);
// The same for the running samples in one part.
weight_t *stack_weights_of_part(const struct profile *profile, enum running_part part);

// The thread that ran most, not counting time queued, which a viewer should open on; 0 if none did.
thread_id profile_busiest_thread(const struct profile *profile);

struct function_total {
    const char *name; // belongs to the profile
    string_id name_id;
    weight_t self;
    weight_t total;
};

struct totals {
    weight_t weight; // of all the samples counted
    VEC(struct function_total) functions;
};

// Every function that has any weight, sorted by self.
struct totals totals_compute(const struct profile *profile, const weight_t *weights);
void totals_deinit(struct totals *totals);
// Heaviest first, then by the other weight, then by name.
void totals_sort_by_self(struct totals *totals);
void totals_sort_by_total(struct totals *totals);

// The direct callers, or callees, of the functions for which `chosen[name_id]` is set. `total` is
// the weight of the samples that hold such a call, and `self` of those that end in it. Sorted by
// total.
struct totals totals_of_callers(const struct profile *profile, const weight_t *weights,
                                const bool *chosen);
struct totals totals_of_callees(const struct profile *profile, const weight_t *weights,
                                const bool *chosen);

// A short handle for a long name: a hash, so it is the same in every profile and under any filter.
struct function_id {
    char text[9];
};

struct function_id function_id_of(const char *name);
