#include "pmp/hang/gather/read_wait.h"

#include "collapse/base/clock.h"
#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/children.h"
#include "pmp/hang/gather/descriptors.h"
#include "pmp/hang/gather/file_locks.h"
#include "pmp/hang/gather/futex_use.h"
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

static void set_kind(struct wait *wait, enum wait_kind kind, enum wait_object object)
{
    wait->kind = kind;
    wait->object = object;
}

static void set_refused(struct wait *wait)
{
    set_kind(wait, WAITS_MUTEX, ON_FUTEX);
    wait->is_refused = wait->is_certain = true;
}

void wait_read(struct snapshot *snapshot, struct proc_cache *cache,
               const struct snapshot_thread *thread, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    if (thread->blocked.is_running || (call->number < 0 && thread->state == STATE_STOPPED))
        return;
    struct live_target live = guarded_target(thread->pid, thread->tid);
    set_timeout(thread->pid, arguments_timeout(&live.target, call), wait);
    set_kind(wait, WAITS_OTHER, ON_UNKNOWN);
    switch (syscall_kind(call->number)) {
    case SYSCALL_FUTEX: {
        if (refused_mutex_shows_in_code(&live.target, &thread->blocked))
            return set_refused(wait);
        if (language_lock_read(snapshot, cache, thread, wait))
            return;
        struct glibc_lock lock = glibc_lock_read(&live.target, call);
        set_kind(wait, futex_use_kind(lock.kind), ON_FUTEX);
        wait->futex.address = lock.address;
        wait->futex.readers = lock.readers;
        if (lock.has_owner)
            lock_owner_find(snapshot, cache, thread, &lock, wait);
        return;
    }
    case SYSCALL_SLEEPS:
        return set_kind(wait, WAITS_SLEEP, ON_EVENT);
    case SYSCALL_AWAITS_SIGNAL:
        return set_kind(wait, WAITS_SIGNAL, ON_EVENT);
    case SYSCALL_AWAITS_CHILD:
        return set_kind(wait, WAITS_CHILD, ON_CHILDREN);
    case SYSCALL_AWAITS_SEMAPHORE:
        wait->semaphore_set = (int)call->arguments[0];
        return set_kind(wait, WAITS_SEMAPHORE, ON_SEMAPHORE_SET);
    case SYSCALL_OTHER:
        if (call->number == -1 && snapshot_process(snapshot, thread->pid)->is_frozen)
            wait->object = ON_FREEZER;
        else if (arguments_ask_for_vfork(&live.target, call))
            set_kind(wait, WAITS_CHILD, ON_CHILDREN);
        return;
    default:
        return descriptors_read_wait(snapshot, &cache->sockets, thread, wait);
    }
}

void wait_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                       const struct snapshot_thread *thread, struct wait *wait)
{
    if (wait->is_over)
        return;
    const struct snapshot_process *process = snapshot_process(snapshot, thread->pid);
    // That is how most shells, and timeout(1), wait for a child.
    bool awaits_sigchld = syscall_is(thread->blocked.call.number, "rt_sigsuspend") &&
                          process->catches_child && process->thread_count == 1;
    if (wait->kind == WAITS_PIPE || wait->kind == WAITS_POLL)
        pipes_find_holders(snapshot, cache, thread, wait);
    else if (wait->kind == WAITS_FILE_LOCK)
        file_locks_find_holders(snapshot, cache, thread, wait);
    else if (wait->kind == WAITS_CHILD || awaits_sigchld)
        children_find_holders(snapshot, cache, thread, wait);
    else if (refused_mutex_shows_in_stack(snapshot->profile, thread))
        set_refused(wait);
    if (wait->is_certain && wait_ends_on_signal(wait))
        wait->has_other_child = children_include_other(cache, thread->pid, &wait->holders);
}
