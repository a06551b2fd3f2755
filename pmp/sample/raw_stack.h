// Puts what the sampler saw into a profile, as frames that have an address and no name.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/profile.h"
#include "pmp/unwind/unwinder.h"

struct raw_stacks {
    struct profile *profile;
    struct int_map modules; // by object handle
};

stack_id raw_stack_add(struct raw_stacks *raw, const struct stack *stack);
// `syscall` is a number or -1. `kernel` is from proc_read_kernel_stack, or NULL.
stack_id raw_stack_add_wait(struct raw_stacks *raw, long syscall, const struct text *kernel);
