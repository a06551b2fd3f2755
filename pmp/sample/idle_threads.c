#include "pmp/sample/idle_threads.h"

#include "collapse/base/clock.h"

#include <string.h>

// With this few threads, reading each costs little more than the shortcut would.
enum { FEW_THREADS = 32, IDLE_PER_ACTIVE = 4, MOST_ACTIVE = 512 };
static const int64_t idle_after_ns = 2500 * NS_PER_MS;

// The clock sees a thread that has just woken up to one kernel tick late, so a burst can pass
// unsampled. After one, every thread is read on every tick for this many times as long as it took.
enum { DISTRUST_FACTOR = 50000 };
static const int64_t longest_distrust_ns = 10 * NS_PER_S;

void idle_threads_init(struct idle_threads *threads, struct idle_readers readers,
                       int64_t interval_ns)
{
    *threads = (struct idle_threads){.readers = readers, .interval_ns = interval_ns};
}

void idle_threads_deinit(struct idle_threads *threads)
{
    vec_deinit(&threads->all);
    vec_deinit(&threads->active);
}

void idle_threads_add(struct idle_threads *threads, struct idle_record *record, void *owner,
                      int64_t born_ns)
{
    vec_push(&threads->all, record);
    *record =
        (struct idle_record){.owner = owner, .index = threads->all.len, .last_ran_ns = born_ns};
    threads->active_is_stale = true;
}

// Its place is only emptied, since a list may be in use.
void idle_threads_forget(struct idle_threads *threads, struct idle_record *record)
{
    if (record->index)
        threads->all.data[record->index - 1] = NULL;
    record->index = 0;
    threads->active_is_stale = true;
}

static void refresh_lists(struct idle_threads *threads)
{
    if (!threads->active_is_stale)
        return;
    threads->active_is_stale = false;
    size_t kept = threads->active.len = 0;
    vec_each(record, &threads->all) {
        if (!*record)
            continue;
        threads->all.data[kept++] = *record;
        (*record)->index = kept;
        if (!(*record)->is_idle)
            vec_push(&threads->active, *record);
    }
    threads->all.len = kept;
}

// Gives what the clock, less the active threads' run time, may be; and returns how many values.
// A running thread's time can move while the clock is being read, and the clock then holds either
// its value before or its value after. Each such thread doubles the candidates. A wrong one can
// match only by chance, to the nanosecond, and the next tick then shows that.
static size_t measure(const struct idle_threads *threads, uint64_t *sums)
{
    const struct idle_readers *readers = &threads->readers;
    uint64_t before_ns[MOST_ACTIVE], after_ns;
    for (size_t i = 0; i < threads->active.len; i++)
        if (!readers->read_run_ns(threads->active.data[i]->owner, &before_ns[i]))
            return 0;
    int64_t total_ns = readers->read_cpu_clock_ns(readers->process);
    size_t count = total_ns > 0;
    sums[0] = total_ns;
    for (size_t i = 0; count && i < threads->active.len; i++) {
        if (!readers->read_run_ns(threads->active.data[i]->owner, &after_ns))
            return 0;
        bool moved = after_ns != before_ns[i];
        if (moved && count * 2 > MOST_IDLE_SUMS)
            return 0;
        for (size_t j = 0; j < count; j++) {
            if (moved)
                sums[count + j] = sums[j] - after_ns;
            sums[j] -= before_ns[i];
        }
        count <<= moved;
    }
    return count;
}

static bool no_idle_thread_has_run(struct idle_threads *threads, int64_t now_ns)
{
    size_t active = threads->active.len, idle = threads->all.len - active;
    if (idle < FEW_THREADS || idle < IDLE_PER_ACTIVE * active || active > MOST_ACTIVE ||
        now_ns < threads->distrusted_until_ns) {
        threads->sum_count = 0;
        return false;
    }
    uint64_t sums[MOST_IDLE_SUMS];
    size_t count = measure(threads, sums);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < threads->sum_count; j++) {
            if (sums[i] != threads->sums[j])
                continue;
            threads->sums[0] = sums[i];
            threads->sum_count = 1;
            return true;
        }
    }
    // The looks that follow make these the new reference. An old one that still holds is better
    // than none.
    memcpy(threads->sums, sums, count * sizeof(sums[0]));
    threads->sum_count = count ?: threads->sum_count;
    return false;
}

static void set_idle(struct idle_threads *threads, struct idle_record *record, bool is_idle)
{
    record->is_idle = is_idle;
    // Of what it did before it slept, only a long wait for a CPU is likely to happen again.
    record->waits_for_cpu &= !is_idle;
    record->is_busy = record->waits_for_cpu;
    threads->active_is_stale = true;
    for (size_t i = 0; i < threads->sum_count; i++)
        threads->sums[i] += is_idle ? record->run_ns : -record->run_ns;
}

static void activate_expected(struct idle_threads *threads, int64_t now_ns)
{
    if (now_ns < threads->next_expected_ns)
        return;
    threads->next_expected_ns = INT64_MAX;
    vec_each(each, &threads->all) {
        struct idle_record *record = *each;
        if (!record || !record->is_idle || !record->expected_ns)
            continue;
        if (record->expected_ns <= now_ns)
            set_idle(threads, record, false);
        else if (record->expected_ns < threads->next_expected_ns)
            threads->next_expected_ns = record->expected_ns;
    }
}

static void note_activity(const struct idle_threads *threads, struct idle_record *record,
                          uint64_t queued_ns, int64_t now_ns)
{
    enum { NOTICEABLE_SHARE = 200, BUSY_TICKS = 10 };
    int64_t since_ns = now_ns - record->last_ran_ns;
    bool was_busy = record->is_busy;
    record->waits_for_cpu = queued_ns > (uint64_t)since_ns / NOTICEABLE_SHARE;
    record->is_busy = since_ns < BUSY_TICKS * threads->interval_ns;
    // One wake can show on two ticks.
    if (record->last_ran_ns && since_ns > 3 * threads->interval_ns)
        record->slept_ns = since_ns;
    else if (was_busy)
        record->slept_ns = 0;
    record->last_ran_ns = now_ns;
}

static void distrust(struct idle_threads *threads, uint64_t burst_ns, bool is_over, int64_t now_ns)
{
    // A burst that is still going on shows no run time yet.
    const uint64_t unfinished_ns = 40 * NS_PER_US,
                   longest_ns = longest_distrust_ns / DISTRUST_FACTOR;
    burst_ns += is_over ? 0 : unfinished_ns;
    int64_t until_ns =
        now_ns + (int64_t)(burst_ns < longest_ns ? burst_ns : longest_ns) * DISTRUST_FACTOR;
    if (until_ns > threads->distrusted_until_ns)
        threads->distrusted_until_ns = until_ns;
}

// A thread that waits with a timeout, as a database's do, is expected to wake after as long as it
// slept last time. Returns from when it must be watched for that, or 0.
static int64_t watch_from_ns(const struct idle_threads *threads, const struct idle_record *record)
{
    enum { TICKS_EARLY = 3, FEWEST_TICKS_ASLEEP = 20 };
    return record->slept_ns < FEWEST_TICKS_ASLEEP * threads->interval_ns
               ? 0
               : record->last_ran_ns + record->slept_ns - TICKS_EARLY * threads->interval_ns;
}

// Turns the thread idle or active after a look.
static void review(struct idle_threads *threads, struct idle_record *record,
                   const struct look_result *found, uint64_t burst_ns, int64_t now_ns)
{
    int64_t from_ns = watch_from_ns(threads, record);
    bool is_in_crowd = threads->all.len > FEW_THREADS;
    bool is_early = now_ns < from_ns && is_in_crowd;
    bool is_overdue = !record->last_ran_ns || (now_ns - record->last_ran_ns > idle_after_ns &&
                                               now_ns - from_ns > idle_after_ns / 8);
    bool is_idle = found->is_resting && record->last_ran_ns != now_ns && (is_early || is_overdue);
    if (is_idle == record->is_idle)
        return;
    set_idle(threads, record, is_idle);
    record->expected_ns = is_idle && is_early ? from_ns : 0;
    if (!is_idle)
        distrust(threads, burst_ns, found->is_proven_blocked, now_ns);
    else if (is_early && from_ns < threads->next_expected_ns)
        threads->next_expected_ns = from_ns;
    else if (!is_early && is_in_crowd)
        threads->readers.put_away(record->owner);
}

void idle_threads_look_at(struct idle_threads *threads, struct idle_record *record, int64_t now_ns)
{
    bool may_be_queued =
        record->waits_for_cpu || record->is_busy || threads->all.len <= FEW_THREADS;
    struct look_result found = threads->readers.look(record->owner, may_be_queued);
    if (found.is_gone) {
        idle_threads_forget(threads, record);
        return;
    }
    uint64_t burst_ns = found.run_ns - record->run_ns;
    if (found.has_run)
        note_activity(threads, record, found.queued_ns - record->queued_ns, now_ns);
    record->looked_ns = now_ns;
    record->run_ns = found.run_ns;
    record->queued_ns = found.queued_ns;
    review(threads, record, &found, burst_ns, now_ns);
}

void idle_threads_tick(struct idle_threads *threads, int64_t now_ns)
{
    refresh_lists(threads);
    vec_each(record, &threads->active)
        if ((*record)->looked_ns != now_ns)
            idle_threads_look_at(threads, *record, now_ns);
    activate_expected(threads, now_ns);
    refresh_lists(threads);
    if (threads->active.len == threads->all.len || no_idle_thread_has_run(threads, now_ns))
        return;
    // Among few, a look also asks whether the thread has been woken.
    bool is_crowd = threads->all.len > FEW_THREADS;
    vec_each(record, &threads->all)
        if ((*record)->is_idle && (*record)->looked_ns != now_ns &&
            !(is_crowd && threads->readers.is_unmoved((*record)->owner)))
            idle_threads_look_at(threads, *record, now_ns);
}
