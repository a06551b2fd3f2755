// Says what would give a profile better names.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/profile/profile.h"

// Adds a note for each module with many unnamed frames, each JIT runtime whose code has no names,
// and each interpreter. `named` comes from symbolizer_name, before any labels are added.
void symbol_advise(const struct profile *named, struct notes *notes);
// Adds a note if the frame, which a verdict speaks of, has no name.
void symbol_advise_on(const struct profile *named, const struct frame *frame, struct notes *notes);
