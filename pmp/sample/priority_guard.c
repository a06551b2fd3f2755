#include "pmp/sample/priority_guard.h"

#include "collapse/base/clock.h"
#include "collapse/base/memory.h"

#include <errno.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

static void make_ordinary(pid_t tid)
{
    sched_setscheduler(tid, SCHED_OTHER, &(struct sched_param){0});
}

static void *watch(void *context)
{
    struct priority_guard *guard = context;
    pthread_setname_np(pthread_self(), "pmp-priority");
    uint64_t count;
    while (TEMP_FAILURE_RETRY(read(guard->timer_fd, &count, sizeof(count))) > 0 &&
           !guard->must_end) {
        make_ordinary(guard->tid);
        guard->has_acted = true;
    }
    // An exit removes a folder from /proc too.
    make_ordinary(0);
    return NULL;
}

static bool start_thread(struct priority_guard *guard)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool has_started =
        !pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED) &&
        !pthread_attr_setschedpolicy(&attributes, SCHED_FIFO) &&
        !pthread_attr_setschedparam(
            &attributes, &(struct sched_param){.sched_priority = GUARDED_PRIORITY + 1}) &&
        !pthread_create(&guard->thread, &attributes, watch, guard);
    pthread_attr_destroy(&attributes);
    return has_started;
}

bool priority_guard_start(struct priority_guard *guard)
{
    if (guard->has_started)
        return true;
    *guard = (struct priority_guard){.tid = gettid(),
                                     .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    guard->has_started = guard->timer_fd >= 0 && start_thread(guard);
    if (!guard->has_started)
        close_fd(&guard->timer_fd);
    return guard->has_started;
}

static void set_timer(const struct priority_guard *guard, int64_t after_ns)
{
    timerfd_settime(guard->timer_fd, 0,
                    &(struct itimerspec){.it_value = timespec_from_ns(after_ns)}, NULL);
}

void priority_guard_end(struct priority_guard *guard)
{
    if (!guard->has_started)
        return;
    guard->must_end = true;
    set_timer(guard, 1);
    pthread_join(guard->thread, NULL);
    close_fd(&guard->timer_fd);
    guard->has_started = false;
}

void priority_guard_arm(struct priority_guard *guard)
{
    set_timer(guard, GUARDED_LONGEST_MS * NS_PER_MS);
}

void priority_guard_disarm(struct priority_guard *guard)
{
    set_timer(guard, 0);
}

bool priority_guard_has_acted(struct priority_guard *guard)
{
    return atomic_exchange(&guard->has_acted, false);
}
