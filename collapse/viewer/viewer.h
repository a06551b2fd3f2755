// Draws a profile, or how two differ: as the interactive page, or as a flame graph picture.
//
// Each streams to `out`, whose errors are left to the caller. Labels are already in the stacks.
#pragma once

#include "collapse/base/error.h"
#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

#include <stdio.h>

struct error *html_write(const struct profile *profile, FILE *out, struct notes *notes);
// The same for a profile that has no labels yet, as it takes to find its stalls.
struct error *html_write_labelling(const struct profile *profile, unsigned labels, FILE *out);
struct error *html_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                              struct notes *notes);
struct error *svg_write(const struct profile *profile, FILE *out, struct notes *notes);
struct error *svg_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                             struct notes *notes);
