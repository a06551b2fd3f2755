#pragma once

#include "pmp/cli/options.h"
#include "pmp/hang/snapshot.h"

// Watches the processes of -p, and takes their snapshot.
MUST_USE struct error *dump_live(const struct options *options, struct notes *notes,
                                 struct snapshot **out);
