// Saves the seconds that `pmp top` shows.
#pragma once

#include "collapse/base/text.h"
#include "pmp/cli/options.h"

#include <sys/types.h>

// Fails unless every -o names a file that can be written.
MUST_USE struct error *top_save_check(const struct options *options);
// Writes to the -o files, or to a new page named after the process. Prints nothing: `outcome` says
// what was saved where.
MUST_USE struct error *top_save(const struct options *options, const struct profile *recent,
                                const char *name, pid_t pid, struct notes *notes,
                                struct text *outcome);
