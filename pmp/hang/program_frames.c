#include "pmp/hang/program_frames.h"

#include "collapse/analysis/plumbing.h"
#include "pmp/runtime/plumbing.h"
#include "pmp/runtime/runtimes.h"
#include "pmp/runtime/waits.h"

#include <string.h>

static const char *module_name(const struct profile *profile, const struct frame *frame)
{
    return profile_text(profile, profile->modules.data[frame->module].name);
}

bool stack_is_programs(const struct profile *profile, stack_id stack)
{
    const struct frame *frame = profile_leaf(profile, stack);
    return frame->kind != FRAME_LABEL && !frame_is_plumbing(frame) &&
           !runtimes_have_host_module(module_name(profile, frame)) &&
           strcmp(stack_function(profile, stack), "_start") != 0;
}

bool stack_is_runtimes(const struct profile *profile, stack_id stack)
{
    return runtimes_of_module(module_name(profile, profile_leaf(profile, stack)));
}

stack_id stack_head(const struct profile *profile, stack_id stack)
{
    stack_id in_language = 0, outside_libc = 0, named = 0;
    for (stack_id at = stack; at; at = profile_parent(profile, at)) {
        const struct frame *frame = profile_leaf(profile, at);
        const char *module = module_name(profile, frame);
        if (stack_is_programs(profile, at) && !(in_language && stack_is_runtimes(profile, at)))
            return at;
        if (frame->kind != FRAME_CODE || strcmp(stack_function(profile, at), "_start") == 0)
            continue;
        named = named ?: at;
        if (!in_language && frame->is_language)
            in_language = at;
        if (!outside_libc && !plumbing_has_module(module))
            outside_libc = at;
    }
    return in_language ?: outside_libc ?: named ?: stack;
}

stack_id stack_real_frame(const struct profile *profile, stack_id stack)
{
    while (profile_leaf(profile, stack)->inline_depth)
        stack = profile_parent(profile, stack);
    return stack;
}

const char *stack_function(const struct profile *profile, stack_id stack)
{
    return profile_text(profile, profile_leaf(profile, stack)->name);
}

bool stack_has_language(const struct profile *profile, stack_id stack)
{
    while (stack && !profile_leaf(profile, stack)->is_language)
        stack = profile_parent(profile, stack);
    return stack;
}

bool stack_is_truncated(const struct profile *profile, stack_id stack)
{
    while (profile_parent(profile, stack))
        stack = profile_parent(profile, stack);
    return !stack || profile_leaf(profile, stack)->kind == FRAME_LABEL;
}
