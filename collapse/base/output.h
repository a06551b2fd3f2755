// A place to write to, checked early and changed only by a complete write.
//
// A regular file is replaced atomically, so a failure leaves the earlier one. A pipe or a device
// is written in place.
#pragma once

#include "collapse/base/error.h"

#include <stdio.h>

struct output;

// Checks that `path` can be written, and changes nothing yet. "-" is stdout.
MUST_USE struct error *output_create(const char *path, struct output **out);
void output_destroy(struct output *output);
DEFINE_CLEANUP(struct output, output_destroy)

// The name for messages: the path, or "standard output".
const char *output_name(const struct output *output);
bool output_is_stdout(const struct output *output);
bool output_is_terminal(const struct output *output);
// Whether a second write replaces the first, instead of following it.
bool output_is_file(const struct output *output);
// Whether a write would replace the file at `path`, by whatever name or link. "-" is stdin.
bool output_replaces(const struct output *output, const char *path);
// Whether writing one after the other would lose what either wrote. Writes to a pipe or a device
// only follow each other.
bool outputs_collide(const struct output *first, const struct output *second);

// Produces the content. It need not check its writes.
typedef struct error *output_writer(FILE *out, const void *context);

// May be called again, to replace the file again.
MUST_USE struct error *output_write(struct output *output, bool gzip, output_writer *write,
                                    const void *context);
