// Looks past plumbing: libc, and the code in which a language's runtime does its waiting.
//
// Every idle thread ends in poll or futex; what says why it waits is the first caller outside.
// Which frames are plumbing is not known here: each carries a mark.
#pragma once

#include "collapse/profile/profile.h"

// System calls and kernel frames count too.
bool frame_is_plumbing(const struct frame *frame);
// Whether it is a language's frame that stands for native ones. Go's have addresses, and are the
// native ones too.
bool frame_is_above_native(const struct frame *frame);

// The stack cut back to its innermost frame outside the plumbing. If it has none, to the innermost
// of a language's own; or else all of it.
stack_id stack_outside_plumbing(const struct profile *profile, stack_id stack);
// The same for every stack at once, by stack id. The caller frees the array.
stack_id *stacks_outside_plumbing(const struct profile *profile);
// Where a language runs nothing but its own library, as at a prompt, the callers outside
// plumbing are only its launcher. This is then its innermost frame, and otherwise 0.
stack_id stack_in_bare_library(const struct profile *profile, stack_id stack);
