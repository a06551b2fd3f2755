// Finds the frames of a stack that say where the program itself is.
#pragma once

#include "collapse/profile/profile.h"

// Whether the leaf lies outside the plumbing and outside any interpreter.
bool stack_is_programs(const struct profile *profile, stack_id stack);
// Whether it lies in the program or the library of a language's runtime.
bool stack_is_runtimes(const struct profile *profile, stack_id stack);
// The innermost frame that is the program's, and is not merely the runtime's call into its
// language. Failing that, the most telling one.
stack_id stack_head(const struct profile *profile, stack_id stack);
// The frame of the real function into which the stack's leaf is inlined, or the leaf itself.
stack_id stack_real_frame(const struct profile *profile, stack_id stack);
// The leaf's name.
const char *stack_function(const struct profile *profile, stack_id stack);
// Whether any of its frames is a language's own.
bool stack_has_language(const struct profile *profile, stack_id stack);
// Whether it stops short of the thread's entry point. No stack at all does.
bool stack_is_truncated(const struct profile *profile, stack_id stack);
