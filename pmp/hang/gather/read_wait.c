#include "pmp/hang/gather/read_wait.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/call_wait.h"
#include "pmp/hang/gather/children.h"
#include "pmp/hang/gather/descriptors.h"
#include "pmp/hang/gather/file_locks.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/language_lock.h"
#include "pmp/hang/gather/lock_owner.h"
#include "pmp/hang/gather/pipes.h"
#include "pmp/hang/gather/refused_mutex.h"

#include <string.h>
#include <unistd.h>

// A time namespace shifts the clocks that count from boot.
static double clock_offset_s(pid_t pid, const char *clock)
{
    char text[256];
    proc_read(text, sizeof(text), "/proc/%d/timens_offsets", pid);
    char *at = strstr(text, clock);
    if (!at)
        return 0;
    double seconds = (double)strtoll(at + strlen(clock), &at, 10);
    return seconds + (double)strtoll(at, NULL, 10) / 1e9;
}

// Negative for a clock that pmp cannot read as the process does.
static double seconds_until(pid_t pid, clockid_t clock, double deadline_s)
{
    const char *shifted = clock == CLOCK_MONOTONIC  ? "monotonic"
                          : clock == CLOCK_BOOTTIME ? "boottime"
                                                    : NULL;
    if (!shifted && clock != CLOCK_REALTIME && clock != CLOCK_TAI)
        return -1;
    double now_s = (double)clock_read_ns(clock) / 1e9;
    if (shifted)
        now_s += clock_offset_s(pid, shifted) - clock_offset_s(getpid(), shifted);
    return deadline_s > now_s ? deadline_s - now_s : 0;
}

static void set_timeout(pid_t pid, struct call_timeout timeout, struct wait *wait)
{
    wait->is_timed = timeout.is_timed;
    wait->is_deadline = timeout.is_deadline;
    wait->timeout_s = timeout.is_deadline && timeout.seconds >= 0
                          ? seconds_until(pid, timeout.clock, timeout.seconds)
                          : timeout.seconds;
}

void wait_read(struct snapshot *snapshot, struct proc_cache *cache,
               const struct snapshot_thread *thread, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    if (thread->blocked.is_running || (call->number < 0 && thread->state == STATE_STOPPED))
        return;
    struct live_target live = guarded_target(thread->pid, thread->tid);
    set_timeout(thread->pid, arguments_timeout(&live.target, call), wait);
    switch (call_wait_read(&live.target, &thread->blocked, wait)) {
    case CALL_SAYS_ALL:
        if (call->number == -1 && snapshot_process(snapshot, thread->pid)->is_frozen)
            wait->object = ON_FREEZER;
        return;
    case CALL_ON_FUTEX: {
        if (language_lock_read(snapshot, cache, thread, wait))
            return;
        struct glibc_lock lock = call_wait_read_futex(&live.target, call, wait);
        if (lock.has_owner)
            lock_owner_find(snapshot, cache, thread, &lock, wait);
        return;
    }
    case CALL_ON_FILES:
        return descriptors_read_wait(snapshot, &live.target, &cache->sockets, thread, wait);
    }
}

void wait_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                       const struct snapshot_thread *thread, struct wait *wait)
{
    if (wait->is_over)
        return;
    const struct snapshot_process *process = snapshot_process(snapshot, thread->pid);
    struct live_target live = guarded_target(thread->pid, thread->tid);
    // That is how most shells, and timeout(1), wait for a child.
    bool awaits_sigchld = syscall_is(thread->blocked.call.number, "rt_sigsuspend") &&
                          process->catches_child && process->thread_count == 1;
    if (wait->kind == WAITS_PIPE || wait->kind == WAITS_POLL)
        pipes_find_holders(snapshot, cache, thread, wait);
    else if (wait->kind == WAITS_FILE_LOCK)
        file_locks_find_holders(snapshot, cache, thread, wait);
    else if (wait->kind == WAITS_CHILD || awaits_sigchld)
        children_find_holders(snapshot, cache, thread, wait);
    else if (refused_mutex_shows_in_stack(&live.target, snapshot->profile, thread))
        call_wait_set_refused(wait);
    if (wait->is_certain && wait_ends_on_signal(wait))
        wait->has_other_child = children_include_other(cache, thread->pid, &wait->holders);
}
