#include "pmp/hang/gather/second_look.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/held_waiters.h"
#include "pmp/hang/gather/processes.h"
#include "pmp/hang/gather/read_wait.h"
#include "pmp/hang/judge/mutual_waits.h"

#include <pthread.h>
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

struct look {
    struct snapshot *snapshot;
    const struct recorder *recorder;
    struct notes *notes;
    const bool *suspects;
    size_t suspect_count;
    bool *set; // by row: the threads that have passed each check so far
};

static void keep_those_with_same_holders(void *context)
{
    struct look *look = context;
    CLEANUP(proc_cache_clear) struct proc_cache fresh = {.recorder = look->recorder};
    for (size_t row = 0; row < look->snapshot->threads.len; row++)
        look->set[row] = look->set[row] && has_same_holders(look->snapshot, &fresh,
                                                            &look->snapshot->threads.data[row]);
}

// Each thread keeps the best result of any attempt. Returns how many have stood still.
static size_t attempt(struct look *look)
{
    struct snapshot *snapshot = look->snapshot;
    const bool *suspects = look->suspects;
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

    CLEANUP(free_ptr) bool *set = look->set = mem_zeroed(count, sizeof(*set));
    for (size_t row = 0; row < count; row++)
        set[row] = before[row].is_in_first_call;
    // The guard may leave its thread behind, so that must not be the one that holds the suspects.
    guard_run(keep_those_with_same_holders, look, look->notes);
    for (size_t row = 0; row < count; row++)
        if (set[row] && threads[row].second_look == LOOK_DIFFERED)
            threads[row].second_look = LOOK_REPEATED;

    for (size_t row = 0; row < count; row++)
        set[row] = threads[row].second_look == LOOK_STOOD_STILL ||
                   (set[row] && has_not_run(&threads[row], &before[row], &held));
    size_t still = mutual_waits_narrow(snapshot, set);
    for (size_t row = 0; row < count; row++)
        if (set[row])
            threads[row].second_look = LOOK_STOOD_STILL;
    return still;
}

static void *make_attempts(void *context)
{
    struct look *look = context;
    for (int i = 0; i < ATTEMPTS; i++)
        if (attempt(look) == look->suspect_count)
            break;
    return NULL;
}

void second_look_take(struct snapshot *snapshot, const struct recorder *recorder,
                      struct notes *notes)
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
    // A suspect that is slow to stop is let go when the thread that asked it to exits.
    struct look look = {snapshot, recorder, notes, suspects, count, NULL};
    pthread_t holder;
    if (pthread_create(&holder, NULL, make_attempts, &look) == 0)
        pthread_join(holder, NULL);
    else
        make_attempts(&look);
}
