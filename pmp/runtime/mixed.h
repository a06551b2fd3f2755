// Makes stacks that have a language's frames read as that language's own.
#pragma once

#include "collapse/profile/profile.h"

// A copy in which those stacks lack the interpreter's native frames, and in which a function whose
// name another file has too bears its file's name. NULL if the profile has no such stack. It must
// have been marked, as in plumbing.h.
struct profile *profile_mix(const struct profile *profile);
