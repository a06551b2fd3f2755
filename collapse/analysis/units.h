// The units that weights come in.
#pragma once

#include "collapse/profile/profile.h"

// How many nanoseconds one of the profile's units is, or 0 if they do not measure time.
int64_t unit_ns(const struct profile *profile);

// Turns weights into whole numbers. What rounding takes from one goes to the next, so that the
// total is kept, and so is the sum of any neighbours to within one.
struct rounder {
    weight_t scale;
    weight_t carry;
};

// Times with fractions are scaled to the coarsest unit that holds them. `*unit` is the result's.
struct rounder rounder_for(const struct profile *profile, const char **unit);
weight_t rounder_next(struct rounder *rounder, weight_t weight);
// Whether rounding changes more than the error of adding decimal fractions in binary.
bool weight_has_fraction(weight_t weight);
