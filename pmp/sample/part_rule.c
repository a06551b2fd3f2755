#include "pmp/sample/part_rule.h"

#include "collapse/base/clock.h"

enum running_part part_at_first_reading(struct proc_schedstat first, struct proc_schedstat second,
                                        bool has_stopped, uint64_t random)
{
    // From getting a CPU to stopping.
    const uint64_t brief_ns = 100 * NS_PER_US;
    uint64_t turns = second.times_scheduled - first.times_scheduled;
    uint64_t ran_ns = second.run_ns - first.run_ns, waited_ns = second.wait_ns - first.wait_ns;
    if (!turns)
        return has_stopped || ran_ns ? PART_CPU : PART_UNKNOWN;
    // After a short wait, it may as well have gone to sleep and been woken since the first reading.
    if (turns == 1 && has_stopped && ran_ns < brief_ns && waited_ns >= brief_ns)
        return PART_QUEUED;
    return ran_ns + waited_ns && random % (ran_ns + waited_ns) < ran_ns ? PART_CPU : PART_QUEUED;
}

enum running_part part_before_leaving_cpu(struct proc_schedstat first, struct proc_schedstat second,
                                          bool is_asleep, uint64_t random)
{
    return part_at_first_reading(first, second, false, random)
               ?: is_asleep ? PART_CPU
                            : PART_QUEUED;
}
