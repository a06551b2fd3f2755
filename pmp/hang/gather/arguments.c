#include "pmp/hang/gather/arguments.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

// A timespec or a timeval. Negative if it cannot be read, or has since been overwritten.
static double read_seconds(const struct target *target, uint64_t addr, double per_second)
{
    int64_t time[2];
    if (!target_read_all(target, addr, time, sizeof(time)) || time[0] < 0 || time[1] < 0 ||
        (double)time[1] >= per_second)
        return -1;
    return (double)time[0] + (double)time[1] / per_second;
}

// A thread that was stopped as such a call returned still shows it.
static bool never_waits(const struct syscall *call)
{
    const uint64_t *arguments = call->arguments;
    return (syscall_is(call->number, "flock") && (arguments[1] & (LOCK_NB | LOCK_UN))) ||
           (syscall_is(call->number, "wait4") && (arguments[2] & WNOHANG)) ||
           (syscall_is(call->number, "waitid") && (arguments[3] & WNOHANG));
}

struct call_timeout arguments_timeout(const struct target *target, const struct syscall *call)
{
    if (never_waits(call))
        return (struct call_timeout){.is_timed = true};
    struct syscall_timeout given = syscall_timeout(call);
    struct call_timeout timeout = {true, -1, given.form == TIMEOUT_DEADLINE, given.clock};
    switch (given.form) {
    case TIMEOUT_NONE:
        // Only a wait with a timeout is resumed in that way.
        timeout.is_timed = syscall_is_restart(call->number);
        break;
    case TIMEOUT_MILLISECONDS:
        timeout.seconds = (double)given.value / 1e3;
        break;
    case TIMEOUT_TIMEVAL:
        timeout.seconds = read_seconds(target, given.value, 1e6);
        break;
    case TIMEOUT_TIMESPEC:
    case TIMEOUT_DEADLINE:
        timeout.seconds = read_seconds(target, given.value, 1e9);
        break;
    }
    return timeout;
}

static void list_polled(const struct target *target, const uint64_t *arguments, fd_list *fds)
{
    struct pollfd polled[512];
    size_t count = arguments[1] < ARRAY_LEN(polled) ? arguments[1] : ARRAY_LEN(polled);
    if (target_read_all(target, arguments[0], polled, count * sizeof(polled[0])))
        for (size_t i = 0; i < count; i++)
            if (polled[i].fd >= 0)
                vec_push(fds, polled[i].fd);
}

static void list_selected(const struct target *target, const uint64_t *arguments, fd_list *fds)
{
    uint8_t sets[3][FD_SETSIZE / 8] = {0};
    unsigned count = (unsigned)arguments[0] < FD_SETSIZE ? (unsigned)arguments[0] : FD_SETSIZE;
    for (size_t i = 0; i < ARRAY_LEN(sets); i++)
        if (arguments[1 + i])
            target_read(target, arguments[1 + i], sets[i], (count + 7) / 8);
    for (unsigned fd = 0; fd < count; fd++)
        if ((sets[0][fd / 8] | sets[1][fd / 8] | sets[2][fd / 8]) >> fd % 8 & 1)
            vec_push(fds, (int)fd);
}

void arguments_polled(const struct target *target, const struct syscall *call, fd_list *fds)
{
    if (syscall_kind(call->number) == SYSCALL_POLLS)
        list_polled(target, call->arguments, fds);
    else
        list_selected(target, call->arguments, fds);
}

char *arguments_path(const struct target *target, const struct syscall *call)
{
    char path[PATH_MAX + 1] = "";
    bool follows_folder = syscall_kind(call->number) == SYSCALL_USES_PATH_AT;
    target_read(target, call->arguments[follows_folder], path, PATH_MAX);
    return path[0] ? mem_strdup(path) : NULL;
}

char *arguments_unix_address(const struct target *target, const struct syscall *call)
{
    struct sockaddr_un address = {0};
    socklen_t size = (socklen_t)call->arguments[2];
    if (!target_read_all(target, call->arguments[1], &address,
                         size < sizeof(address) ? size : sizeof(address)) ||
        address.sun_family != AF_UNIX)
        return NULL;
    address.sun_path[0] = address.sun_path[0] ?: '@';
    return mem_copy(address.sun_path, sizeof(address.sun_path));
}

bool arguments_ask_for_vfork(const struct target *target, const struct syscall *call)
{
    uint64_t flags = syscall_is(call->number, "clone") ? call->arguments[0] : 0;
    if (syscall_is(call->number, "clone3"))
        target_read(target, call->arguments[0], &flags, sizeof(flags));
    return syscall_is(call->number, "vfork") || (flags & CLONE_VFORK);
}

bool arguments_lock_range(const struct target *target, const struct syscall *call,
                          uint64_t position, uint64_t size, struct file_lock *lock)
{
    struct flock range;
    if (!target_read_all(target, call->arguments[2], &range, sizeof(range)))
        return false;
    uint64_t base = range.l_whence == SEEK_CUR ? position : range.l_whence == SEEK_END ? size : 0;
    uint64_t from = base + (uint64_t)range.l_start, to = from + (uint64_t)range.l_len;
    lock->start = range.l_len < 0 ? to : from;
    lock->end = !range.l_len ? UINT64_MAX : (range.l_len < 0 ? from : to) - 1;
    lock->is_exclusive = range.l_type == F_WRLCK;
    return range.l_whence == SEEK_SET;
}
