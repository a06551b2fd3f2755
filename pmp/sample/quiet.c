// Makes the cost of a tick follow activity instead of the number of threads.
//
// A process's CPU clock is the sum of its threads' run times, to the nanosecond. Less the run times
// of the warm threads, it can only stand still if no cold thread has run.
#include "collapse/base/clock.h"
#include "pmp/sample/sampler.h"

enum { FEWEST_COLD = 32, COLD_PER_WARM = 4, MOST_WARM = 512 };
static const int64_t cold_after_ns = 2500 * NS_PER_MS;

// The clock sees a thread that has just woken up to one kernel tick late, so a burst can pass
// unsampled. After one, every thread is read on every tick for this many times as long as it took.
enum { DISTRUST_FACTOR = 50000 };
static const int64_t longest_distrust_ns = 10 * NS_PER_S;

// A running thread's time can move while the clock is being read, and the clock then holds either
// its value before or its value after. Each such thread doubles the candidates.
static size_t measure(struct sampler *sampler, struct process *process, uint64_t *sums)
{
    struct proc_schedstat before[MOST_WARM], after;
    for (size_t i = 0; i < process->warm.len; i++)
        if (!task_read_schedstat(sampler, process->warm.data[i], &before[i]))
            return 0;
    int64_t total_ns = clock_read_ns(process->quiet.clock);
    size_t count = total_ns > 0;
    sums[0] = total_ns;
    for (size_t i = 0; count && i < process->warm.len; i++) {
        if (!task_read_schedstat(sampler, process->warm.data[i], &after))
            return 0;
        bool moved = after.run_ns != before[i].run_ns;
        if (moved && count * 2 > MOST_QUIET_SUMS)
            return 0;
        for (size_t j = 0; j < count; j++) {
            if (moved)
                sums[count + j] = sums[j] - after.run_ns;
            sums[j] -= before[i].run_ns;
        }
        count <<= moved;
    }
    return count;
}

bool quiet_nobody_woke(struct sampler *sampler, struct process *process)
{
    struct quiet_watch *quiet = &process->quiet;
    size_t warm = process->warm.len, cold = process->tasks.len - warm;
    if (!quiet->has_clock || cold < FEWEST_COLD || cold < COLD_PER_WARM * warm ||
        warm > MOST_WARM || sampler->now_ns < quiet->distrusted_until_ns) {
        quiet->sum_count = 0;
        return false;
    }
    uint64_t sums[MOST_QUIET_SUMS];
    size_t count = measure(sampler, process, sums);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < quiet->sum_count; j++) {
            if (sums[i] != quiet->sums[j])
                continue;
            quiet->sums[0] = sums[i];
            quiet->sum_count = 1;
            return true;
        }
    }
    // The scan that follows makes these the new reference. An old one that still holds is better.
    if (count)
        memcpy(quiet->sums, sums, count * sizeof(sums[0]));
    quiet->sum_count = count ? count : quiet->sum_count;
    return false;
}

static void distrust(struct sampler *sampler, const struct task *task, uint64_t burst_ns)
{
    // A burst that is still going on shows no run time yet.
    const uint64_t unfinished_ns = 40 * NS_PER_US,
                   longest_ns = longest_distrust_ns / DISTRUST_FACTOR;
    burst_ns += task->anchor == ANCHOR_BLOCKED ? 0 : unfinished_ns;
    int64_t until_ns = sampler->now_ns +
                       (int64_t)(burst_ns < longest_ns ? burst_ns : longest_ns) * DISTRUST_FACTOR;
    if (until_ns > task->process->quiet.distrusted_until_ns)
        task->process->quiet.distrusted_until_ns = until_ns;
}

static void set_cold(struct task *task, bool is_cold)
{
    task->is_cold = is_cold;
    task->is_busy = task->waits_for_cpu = !is_cold && task->waits_for_cpu;
    task->process->has_changed = true;
    struct quiet_watch *quiet = &task->process->quiet;
    for (size_t i = 0; i < quiet->sum_count; i++)
        quiet->sums[i] += is_cold ? task->schedstat.run_ns : -task->schedstat.run_ns;
}

// A thread that waits with a timeout, as a database's do, is expected to wake after as long as it
// slept last time. Returns from when it must be watched for that, or 0.
static int64_t watch_from_ns(const struct sampler *sampler, const struct task *task)
{
    enum { TICKS_EARLY = 3, FEWEST_TICKS_ASLEEP = 20 };
    int64_t interval_ns = sampler->config.ledger.interval_ns;
    return task->slept_ns < FEWEST_TICKS_ASLEEP * interval_ns
               ? 0
               : task->ran_ns + task->slept_ns - TICKS_EARLY * interval_ns;
}

void quiet_expect(struct sampler *sampler, struct process *process)
{
    if (sampler->now_ns < process->quiet.next_expected_ns)
        return;
    process->quiet.next_expected_ns = INT64_MAX;
    vec_each(each, &process->tasks) {
        struct task *task = *each;
        if (!task->is_cold || !task->expected_ns)
            continue;
        if (task->expected_ns <= sampler->now_ns)
            set_cold(task, false);
        else if (task->expected_ns < process->quiet.next_expected_ns)
            process->quiet.next_expected_ns = task->expected_ns;
    }
}

void quiet_review(struct sampler *sampler, struct task *task, uint64_t burst_ns)
{
    struct quiet_watch *quiet = &task->process->quiet;
    int64_t now_ns = sampler->now_ns, from_ns = watch_from_ns(sampler, task);
    bool is_early = now_ns < from_ns && task->process->tasks.len > FEWEST_COLD;
    bool is_overdue = !task->ran_ns || (now_ns - task->ran_ns > cold_after_ns &&
                                        now_ns - from_ns > cold_after_ns / 8);
    bool is_cold = task->anchor == ANCHOR_BLOCKED && task->state != STATE_RUNNING &&
                   !task->is_attached && task->ran_ns != now_ns && (is_early || is_overdue);
    if (is_cold == task->is_cold)
        return;
    set_cold(task, is_cold);
    task->expected_ns = is_cold && is_early ? from_ns : 0;
    if (!is_cold) {
        distrust(sampler, task, burst_ns);
    } else if (is_early) {
        quiet->next_expected_ns =
            from_ns < quiet->next_expected_ns ? from_ns : quiet->next_expected_ns;
    } else if (task->process->tasks.len > FEWEST_COLD) {
        task_close_file(sampler, task, FILE_STAT);
        task_close_file(sampler, task, FILE_SYSCALL);
    }
}
