// Saves a recording that could not be written where it was meant to go.
#pragma once

#include "pmp/cli/options.h"

// Writes it to a new private file in a temporary folder, and prints that file's name.
MUST_USE struct error *rescue_profile(const struct profile *profile, const struct options *options);
