#include "pmp/hang/gather/second_look.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/held_waiters.h"
#include "pmp/hang/gather/processes.h"
#include "pmp/hang/gather/read_wait.h"
#include "pmp/hang/judge/mutual_waits.h"

#include <string.h>

// A signal handler may wake a deadlocked thread during a look.
enum { ATTEMPTS = 4 };
static const int64_t between_looks_ns = 50 * NS_PER_MS;

// What changes whenever a thread runs. Both counts are read, since some kernels lack schedstat.
struct position {
    struct proc_schedstat schedstat;
    uint64_t switches;
    bool is_in_first_call;
};

static struct position read_position(const struct snapshot_thread *thread,
                                     const struct held_waiters *held)
{
    struct position position = {0};
    char text[PROC_STATUS_SIZE];
    if (proc_read(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid, thread->tid))
        proc_parse_schedstat(text, &position.schedstat);
    proc_read(text, sizeof(text), "/proc/%d/task/%d/status", thread->pid, thread->tid);
    position.switches = strtoull(proc_field(text, "voluntary_ctxt_switches"), NULL, 10);
    struct proc_syscall now;
    const struct proc_syscall *first = &thread->blocked;
    position.is_in_first_call =
        int_map_get(&held->is_in_first_call, thread->tid) ||
        (thread_read_call(thread, &now) && now.pc == first->pc && now.sp == first->sp &&
         memcmp(&now.call, &first->call, sizeof(now.call)) == 0);
    return position;
}

static bool has_not_run(const struct snapshot_thread *thread, const struct position *before,
                        const struct held_waiters *held)
{
    struct position now = read_position(thread, held);
    return now.is_in_first_call && now.switches == before->switches &&
           proc_schedstat_equal(now.schedstat, before->schedstat);
}

static bool has_same_holders(struct snapshot *snapshot, struct proc_cache *cache,
                             const struct snapshot_thread *thread)
{
    CLEANUP(wait_deinit) struct wait again = {0};
    const struct wait *first = &thread->wait;
    wait_read(snapshot, cache, thread, &again);
    wait_find_holders(snapshot, cache, thread, &again);
    return again.is_certain && again.kind == first->kind && again.gone_owner == first->gone_owner &&
           holder_lists_equal(&again.holders, &first->holders);
}

// Each thread keeps the best result of any attempt. Returns how many have stood still.
static size_t attempt(struct snapshot *snapshot, const struct recorder *recorder,
                      const bool *suspects)
{
    size_t count = snapshot->threads.len;
    struct snapshot_thread *threads = snapshot->threads.data;
    CLEANUP(free_ptr) struct position *before = mem_zeroed(count, sizeof(*before));
    CLEANUP(held_waiters_release) struct held_waiters held = held_waiters_take(snapshot, suspects);
    for (size_t row = 0; row < count; row++)
        if (suspects[row])
            before[row] = read_position(&threads[row], &held);
    // A holder may have started a thread, or set a timer, since the first look.
    vec_each(process, &snapshot->processes)
        process_refresh(process);

    CLEANUP(proc_cache_clear) struct proc_cache fresh = {.recorder = recorder};
    CLEANUP(free_ptr) bool *set = mem_zeroed(count, sizeof(*set));
    for (size_t row = 0; row < count; row++) {
        set[row] =
            before[row].is_in_first_call && has_same_holders(snapshot, &fresh, &threads[row]);
        if (set[row] && threads[row].second_look == LOOK_DIFFERED)
            threads[row].second_look = LOOK_REPEATED;
    }

    for (size_t row = 0; row < count; row++)
        set[row] = threads[row].second_look == LOOK_STOOD_STILL ||
                   (set[row] && has_not_run(&threads[row], &before[row], &held));
    size_t still = mutual_waits_narrow(snapshot, set);
    for (size_t row = 0; row < count; row++)
        if (set[row])
            threads[row].second_look = LOOK_STOOD_STILL;
    return still;
}

void second_look_take(struct snapshot *snapshot, const struct recorder *recorder)
{
    CLEANUP(free_ptr) bool *suspects = mutual_waits_suspect(snapshot);
    size_t count = 0;
    for (size_t row = 0; row < snapshot->threads.len; row++) {
        snapshot->threads.data[row].second_look = suspects[row] ? LOOK_DIFFERED : LOOK_NOT_TAKEN;
        count += suspects[row];
    }
    if (!count)
        return;
    struct timespec pause = timespec_from_ns(between_looks_ns);
    nanosleep(&pause, NULL);
    for (int i = 0; i < ATTEMPTS; i++)
        if (attempt(snapshot, recorder, suspects) == count)
            return;
}
