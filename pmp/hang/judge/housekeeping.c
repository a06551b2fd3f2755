#include "pmp/hang/judge/housekeeping.h"

#include "pmp/hang/program_frames.h"
#include "pmp/runtime/runtimes.h"
#include "pmp/runtime/waits.h"

bool thread_keeps_house(const struct profile *profile, const struct snapshot_thread *thread)
{
    return runtimes_keep_house(profile, thread->stack, thread->name);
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
