// Says what would give a profile better names.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

// Adds a note for each module with many unnamed frames, each JIT runtime whose code has no names,
// and each interpreter. `named` comes from symbolizer_name, before any labels are added.
void symbol_advise(const struct profile *named, struct notes *notes);
