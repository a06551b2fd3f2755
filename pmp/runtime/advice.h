// Says how to get the names of a language's own functions.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

// Adds a note for each JIT whose code has no names, and for each interpreter. The frames must have
// their names, and no labels yet.
void runtimes_advise(const struct profile *named, struct notes *notes);
