// Puts what the sampler saw into a profile, as frames that have an address and no name. Only a
// language's own come with their names.
#pragma once

#include "collapse/base/text.h"
#include "collapse/profile/profile.h"
#include "pmp/sample/observer.h"

struct unnamed_stacks {
    struct profile *profile;
    struct int_map modules;      // by object handle
    struct int_map first_frames; // the same; no frame of that object was added here before this one
    const struct runtime *last_runtime;
    module_id last_module; // of its frames
};

// Frees all but the profile.
void unnamed_stacks_deinit(struct unnamed_stacks *stacks);

stack_id unnamed_stacks_add(struct unnamed_stacks *stacks, const struct stack *stack);
// `syscall` is a number or -1. `kernel` is from proc_read_kernel_stack, or NULL.
stack_id unnamed_stacks_add_wait(struct unnamed_stacks *stacks, long syscall,
                                 const struct text *kernel);
// The same for the word that a runtime has for the wait of a task.
stack_id unnamed_stacks_add_reason(struct unnamed_stacks *stacks, const char *reason);
// The kernel frames of a running thread's stack, as addresses; 0 if it has none.
stack_id unnamed_stacks_add_kernel(struct unnamed_stacks *stacks, const struct stack *stack);
// 0 if the facts say nothing.
awaited_id unnamed_stacks_add_awaited(struct unnamed_stacks *stacks,
                                      const struct wait_facts *facts);

// Where the frames that were added for some objects begin. Their handles are the keys of `handles`.
frame_id unnamed_stacks_first_frame(const struct unnamed_stacks *stacks,
                                    const struct int_map *handles);
