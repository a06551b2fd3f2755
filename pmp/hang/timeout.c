// Where each system call keeps its timeout.
#include "collapse/base/clock.h"
#include "pmp/hang/examine.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum form { MILLISECONDS, TIMEVAL, TIMESPEC, REALTIME_DEADLINE };

static const struct {
    const char *call;
    int argument;
    enum form form;
} places[] = {
    {"poll", 2, MILLISECONDS},
    {"epoll_wait", 3, MILLISECONDS},
    {"epoll_pwait", 3, MILLISECONDS},
    {"select", 4, TIMEVAL},
    {"pselect6", 4, TIMESPEC},
    {"ppoll", 2, TIMESPEC},
    {"epoll_pwait2", 3, TIMESPEC},
    {"nanosleep", 0, TIMESPEC},
    {"rt_sigtimedwait", 2, TIMESPEC},
    {"semtimedop", 3, TIMESPEC},
    {"io_getevents", 4, TIMESPEC},
    {"io_pgetevents", 4, TIMESPEC},
    {"recvmmsg", 4, TIMESPEC},
    {"mq_timedsend", 4, REALTIME_DEADLINE},
    {"mq_timedreceive", 4, REALTIME_DEADLINE},
};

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

static void read_length(const struct hang_thread *thread, uint64_t addr, double per_second,
                        struct wait *wait)
{
    int64_t time[2];
    wait->is_timed = addr;
    if (addr && thread_read(thread, addr, time, sizeof(time)) && time[0] >= 0 && time[1] >= 0 &&
        (double)time[1] < per_second)
        wait->timeout_s = (double)time[0] + (double)time[1] / per_second;
}

static void read_deadline(const struct hang_thread *thread, uint64_t addr, clockid_t clock,
                          struct wait *wait)
{
    read_length(thread, addr, 1e9, wait);
    if (wait->timeout_s < 0)
        return;
    const char *shifted = clock == CLOCK_MONOTONIC  ? "monotonic"
                          : clock == CLOCK_BOOTTIME ? "boottime"
                                                    : NULL;
    if (!shifted && clock != CLOCK_REALTIME && clock != CLOCK_TAI) {
        wait->timeout_s = -1;
        return;
    }
    double now_s = (double)clock_read_ns(clock) / 1e9;
    if (shifted)
        now_s += clock_offset_s(thread->process->pid, shifted) - clock_offset_s(getpid(), shifted);
    wait->timeout_s = wait->timeout_s > now_s ? wait->timeout_s - now_s : 0;
    wait->is_deadline = true;
}

static void read_futex(const struct hang_thread *thread, const uint64_t *arguments,
                       struct wait *wait)
{
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    bool is_realtime = (arguments[1] & FUTEX_CLOCK_REALTIME) || operation == FUTEX_LOCK_PI;
    if (operation == FUTEX_WAIT)
        read_length(thread, arguments[3], 1e9, wait);
    else
        read_deadline(thread, arguments[3], is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, wait);
}

void timeout_read(const struct hang_thread *thread, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    const uint64_t *arguments = call->arguments;
    const char *name = syscall_name(call->number) ?: "";
    wait->timeout_s = -1;
    wait->is_timed = syscall_is_restart(call->number);
    if (call->number == SYS_futex)
        read_futex(thread, arguments, wait);
    else if (strcmp(name, "futex_waitv") == 0)
        read_deadline(thread, arguments[3], (clockid_t)arguments[4], wait);
    else if (call->number == SYS_clock_nanosleep && (arguments[1] & TIMER_ABSTIME))
        read_deadline(thread, arguments[2], (clockid_t)arguments[0], wait);
    else if (call->number == SYS_clock_nanosleep)
        read_length(thread, arguments[2], 1e9, wait);

    for (size_t i = 0; i < ARRAY_LEN(places); i++) {
        if (strcmp(places[i].call, name) != 0)
            continue;
        uint64_t value = arguments[places[i].argument];
        switch (places[i].form) {
        case MILLISECONDS:
            wait->is_timed = (int)value >= 0;
            wait->timeout_s = (int)value / 1e3;
            break;
        case TIMEVAL:
        case TIMESPEC:
            read_length(thread, value, places[i].form == TIMEVAL ? 1e6 : 1e9, wait);
            break;
        case REALTIME_DEADLINE:
            read_deadline(thread, value, CLOCK_REALTIME, wait);
            break;
        }
    }
}

bool timeout_is_visible(const struct hang_thread *thread)
{
    // A socket or a terminal keeps its timeout to itself; and of other calls pmp knows nothing.
    switch (thread->wait.kind) {
    case WAITS_NOT:
    case WAITS_SOCKET:
    case WAITS_ACCEPT:
    case WAITS_CONNECT:
    case WAITS_FILE:
    case WAITS_OTHER:
        return thread->wait.is_timed;
    default:
        return true;
    }
}
