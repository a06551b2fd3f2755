// How each function's share of the samples differs between two profiles.
#pragma once

#include "collapse/profile/profile.h"

enum measure { MEASURE_SELF, MEASURE_TOTAL, MEASURE_COUNT };

struct change {
    weight_t before, after;
    double points; // the share after, less the share before, in percentage points
    // Two samplings of the same program would differ by this much more than one time in twenty.
    bool within_error;
};

// From `before` of `before_sum` to `after` of `after_sum`. With `knows_error`, neither sum is 0.
struct change change_between(weight_t before, weight_t after, weight_t before_sum,
                             weight_t after_sum, bool knows_error);

struct function_change {
    const char *name; // belongs to one of the profiles
    struct change by[MEASURE_COUNT];
};

struct comparison {
    weight_t before, after;
    bool knows_error; // only counts of samples have a sampling error that can be worked out
    VEC(struct function_change) functions;
};

// Every function of either profile.
struct comparison comparison_of(const struct profile *before, const struct profile *after);
void comparison_deinit(struct comparison *comparison);
// The largest change first, whichever its direction.
void comparison_sort(struct comparison *comparison, enum measure measure);
