// Tells libc and the waiting machinery of language runtimes from the code that called them.
//
// Every idle thread ends in poll or futex; what says why it waits is the first caller outside.
#pragma once

#include "collapse/profile/profile.h"

// Goes by the module's file name where that settles it, and otherwise by the function's name, as
// it must in static programs and folded text. `module` may be NULL or "".
bool name_is_runtime(const char *function, const char *module);
// System calls and kernel frames count too.
bool frame_is_runtime(const struct profile *profile, const struct frame *frame);

// The stack cut back to its innermost frame outside the runtime; or all of it, if it has none.
stack_id stack_outside_runtime(const struct profile *profile, stack_id stack);
// The same for every stack at once, by stack id. The caller frees the array.
stack_id *stacks_outside_runtime(const struct profile *profile);
