#include "collapse/analysis/plumbing.h"

bool frame_is_plumbing(const struct frame *frame)
{
    return frame->is_plumbing || frame->kind == FRAME_SYSCALL || frame->kind == FRAME_KERNEL;
}

static bool is_caller(const struct frame *frame)
{
    return frame->kind != FRAME_LABEL && !frame_is_plumbing(frame);
}

bool frame_is_above_native(const struct frame *frame)
{
    return frame->is_language && !frame->has_address;
}

stack_id stack_outside_plumbing(const struct profile *profile, stack_id stack)
{
    stack_id language = 0;
    for (stack_id at = stack; at; at = profile_parent(profile, at)) {
        if (is_caller(profile_leaf(profile, at)))
            return at;
        if (!language && frame_is_above_native(profile_leaf(profile, at)))
            language = at;
    }
    return language ?: stack;
}

stack_id stack_in_bare_library(const struct profile *profile, stack_id stack)
{
    stack_id innermost = 0;
    for (stack_id at = stack; at; at = profile_parent(profile, at)) {
        const struct frame *frame = profile_leaf(profile, at);
        if (is_caller(frame) && !(frame->is_host && innermost))
            return 0;
        innermost = !innermost && frame->is_language ? at : innermost;
    }
    return innermost;
}

stack_id *stacks_outside_plumbing(const struct profile *profile)
{
    stack_id *outside = mem_zeroed(profile->stacks.len, sizeof(*outside));
    CLEANUP(free_ptr) stack_id *language = mem_zeroed(profile->stacks.len, sizeof(*language));
    for (stack_id id = 1; id < profile->stacks.len; id++) {
        struct stack_node node = profile->stacks.data[id];
        outside[id] = is_caller(&profile->frames.data[node.frame]) ? id : outside[node.parent];
        language[id] =
            frame_is_above_native(&profile->frames.data[node.frame]) ? id : language[node.parent];
    }
    for (stack_id id = 1; id < profile->stacks.len; id++)
        outside[id] = outside[id] ?: language[id] ?: id;
    return outside;
}
