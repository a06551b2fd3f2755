// Loads a profile in any format: finds the format, and runs its reader.
#pragma once

#include "collapse/base/input.h"
#include "collapse/format/format.h"

// Sets the format and the choice from "NAME" or "NAME:MEASURE", which must outlive the options.
MUST_USE struct error *read_options_set_format(struct read_options *options, const char *text);

// `path` is for messages, and for finding files that lie beside it; "-" is stdin.
MUST_USE struct error *profile_load(struct input *input, const char *path,
                                    struct read_options options, struct notes *notes,
                                    struct profile **out);
