// Tells libc and the waiting machinery of each runtime from the program that called them.
#pragma once

#include "collapse/profile/profile.h"

// Sets `is_plumbing` and `is_language` in each frame, which is all that collapse/ knows of
// runtimes. Call it once the frames have their names. It goes by the module or the source file
// where that settles it, and otherwise by the function's name, as it must in static programs and
// folded text.
void plumbing_mark(struct profile *profile);

// Whether all the code of the module of this file name is plumbing.
bool plumbing_has_module(const char *name);
