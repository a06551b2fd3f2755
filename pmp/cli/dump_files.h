// Loads the snapshot of a core, or of a saved dump, as the options ask.
#pragma once

#include "collapse/base/input.h"
#include "pmp/cli/options.h"
#include "pmp/hang/snapshot.h"

// Whether the input, which must be unread, is either.
bool dump_files_own(struct input *input);

// Its frames and locks have every name that can be found here. The caller names the file in errors.
MUST_USE struct error *dump_files_load(struct input *input, const char *path,
                                       const struct options *options, bool wants_tasks,
                                       struct notes *notes, struct snapshot **out);
// The same from a path, for pmp dump; and if the file is neither, the error says what it is.
MUST_USE struct error *dump_files_open(const char *path, const struct options *options,
                                       struct notes *notes, struct snapshot **out);
