#include "pmp/hang/judge/housekeeping.h"

#include "pmp/hang/program_frames.h"
#include "pmp/runtime/runtimes.h"

static bool shows_housekeeping(const struct profile *profile, stack_id at, const char *thread_name)
{
    const struct frame *frame = profile_leaf(profile, at);
    const char *module = profile_text(profile, profile->modules.data[frame->module].name);
    for (const struct runtime *const *each = runtimes; *each; each++) {
        const struct runtime_waits *waits = &(*each)->waits;
        if (patterns_match(waits->housekeeping_functions, stack_function(profile, at)) ||
            (patterns_match(waits->housekeeping_threads, thread_name) &&
             patterns_match((*each)->modules, module)))
            return true;
    }
    return false;
}

bool thread_keeps_house(const struct profile *profile, const struct snapshot_thread *thread)
{
    bool does = false;
    for (stack_id at = thread->stack; at; at = profile_parent(profile, at)) {
        if (profile_leaf(profile, at)->is_language && stack_is_programs(profile, at))
            return false;
        does = does || shows_housekeeping(profile, at, thread->name);
    }
    return does;
}

bool thread_awaits_work(const struct profile *profile, const struct judged_thread *thread)
{
    stack_id head = stack_head(profile, thread->seen->stack);
    if (thread->wait.kind != WAITS_CONDITION || thread->activity != ACTIVITY_BLOCKED || !head ||
        stack_is_programs(profile, head))
        return false;
    for (const struct runtime *const *each = runtimes; *each; each++)
        if (patterns_match((*each)->waits.idle_functions, stack_function(profile, head)))
            return true;
    return false;
}
