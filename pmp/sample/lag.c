#include "pmp/sample/lag.h"

#include "collapse/base/clock.h"

#include <sched.h>
#include <sys/param.h>

void lag_note_first_look(const struct sampled_thread *thread)
{
    struct thread_group *group = thread->group;
    const struct sampling *sampling = group->sampling;
    // Waiting for it must not cost the next tick.
    const int64_t longest_ns = 500 * NS_PER_US;
    int64_t most_ns = MIN(sampling->interval_ns / 4, longest_ns),
            lag_ns = clock_now_ns() - sampling->now_ns;
    // On pmp's CPU it has stood still meanwhile.
    bool has_run_on = thread->stat.cpu != sched_getcpu();
    group->lag_ns = has_run_on ? MIN(lag_ns, most_ns) : 0;
}

int64_t lag_of(const struct thread_group *group)
{
    return group->found_ns && program_is_new(&group->program, group->sampling->now_ns)
               ? group->lag_ns
               : 0;
}

void lag_prepare_look(struct thread_group *group)
{
    struct stack_walker *walker = group->sampling->walker;
    struct sampled_thread *leader = group->leader;
    if (!leader || leader->known.state != STATE_RUNNING || !leader->known.has_stack ||
        leader->stat.is_exiting || leader->request.is_open)
        return;
    if (stack_walker_refresh_maps(walker, &leader->stack, clock_now_ns()))
        stack_walker_read_tables(walker, &leader->stack);
}
