// Reads a profile in any format, which is recognised by its content.
#pragma once

#include "collapse/base/input.h"
#include "collapse/format/format.h"

struct read_options {
    const struct format *format; // NULL to go by the content
    const char *choice;          // which of several measures to read, or NULL
    // Without times, memory follows the distinct stacks and not the samples.
    bool wants_times;
};

// Sets the format and the choice from "NAME" or "NAME:MEASURE", which must outlive the options.
MUST_USE struct error *read_options_set_format(struct read_options *options, const char *text);

// `path` is for messages, and for finding files that lie beside it; "-" is stdin.
MUST_USE struct error *profile_read(struct input *input, const char *path,
                                    struct read_options options, struct notes *notes,
                                    struct profile **out);
MUST_USE struct error *profile_read_file(const char *path, struct read_options options,
                                         struct notes *notes, struct profile **out);
// The name of an input in messages.
const char *read_display_name(const char *path);
