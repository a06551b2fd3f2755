// Waits on files, pipes and sockets.
#include "pmp/hang/census.h"
#include "pmp/hang/examine.h"
#include "pmp/hang/guard.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum use { READS, WRITES, ACCEPTS, CONNECTS, LOCKS, USES, POLLS, SELECTS, EPOLLS, OPENS, OPENS_AT };

static const struct {
    const char *calls; // each between spaces
    enum use use;
} uses[] = {
    {" read readv pread64 preadv preadv2 recvfrom recvmsg recvmmsg ", READS},
    {" write writev pwrite64 pwritev pwritev2 sendto sendmsg sendmmsg ", WRITES},
    {" accept accept4 ", ACCEPTS},
    {" connect ", CONNECTS},
    {" flock fcntl ", LOCKS},
    {" fsync fdatasync syncfs sync_file_range fallocate ftruncate ioctl getdents64 fstat sendfile "
     "splice tee vmsplice copy_file_range io_uring_enter ",
     USES},
    {" poll ppoll ", POLLS},
    {" select pselect6 ", SELECTS},
    {" epoll_wait epoll_pwait epoll_pwait2 ", EPOLLS},
    {" open creat stat lstat statfs access unlink rename mkdir rmdir chdir readlink truncate "
     "execve ",
     OPENS},
    {" openat openat2 newfstatat statx faccessat faccessat2 unlinkat renameat renameat2 mkdirat "
     "readlinkat ",
     OPENS_AT},
};

static bool find_use(const struct syscall *call, enum use *use)
{
    char word[64];
    snprintf(word, sizeof(word), " %s ", syscall_name(call->number) ?: "?");
    for (size_t i = 0; i < ARRAY_LEN(uses); i++) {
        *use = uses[i].use;
        if (strstr(uses[i].calls, word))
            return true;
    }
    return false;
}

// Returns the kind of a wait to read it or write it.
static enum wait_kind append_file(struct hang *hang, const struct hang_thread *thread, int fd,
                                  struct text *out)
{
    char link[LINK_SIZE], path[64];
    fd_read_link(thread->tid, fd, link);
    if (text_starts_with(link, "socket:[")) {
        uint64_t inode = strtoull(link + strlen("socket:["), NULL, 10);
        text_printf(out, "%s", census_socket(hang->census, thread->tid, inode) ?: link);
        return WAITS_SOCKET;
    }
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread->tid, fd);
    struct statx status;
    bool is_fifo = link[0] == '/' && thread->state != STATE_DISK &&
                   guard_stat(thread->process->pid, path, &status) && S_ISFIFO(status.stx_mode);
    if (link[0])
        text_printf(out, "%s%s", is_fifo ? "FIFO " : "", link);
    else
        text_printf(out, "descriptor %d", fd);
    return is_fifo || text_starts_with(link, "pipe:") ? WAITS_PIPE : WAITS_FILE;
}

static void list_polled(const struct hang_thread *thread, const uint64_t *arguments, fd_list *fds)
{
    struct pollfd polled[GUARD_MOST_BYTES / sizeof(struct pollfd)];
    size_t count = arguments[1] < ARRAY_LEN(polled) ? arguments[1] : ARRAY_LEN(polled);
    if (thread_read(thread, arguments[0], polled, count * sizeof(polled[0])))
        for (size_t i = 0; i < count; i++)
            if (polled[i].fd >= 0)
                vec_push(fds, polled[i].fd);
}

static void list_selected(const struct hang_thread *thread, const uint64_t *arguments, fd_list *fds)
{
    uint8_t sets[3][FD_SETSIZE / 8] = {0};
    unsigned count = (unsigned)arguments[0] < FD_SETSIZE ? (unsigned)arguments[0] : FD_SETSIZE;
    for (size_t i = 0; i < ARRAY_LEN(sets); i++)
        if (arguments[1 + i])
            thread_read(thread, arguments[1 + i], sets[i], (count + 7) / 8);
    for (unsigned fd = 0; fd < count; fd++)
        if ((sets[0][fd / 8] | sets[1][fd / 8] | sets[2][fd / 8]) >> fd % 8 & 1)
            vec_push(fds, (int)fd);
}

static int compare_fds(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static void list_registered(const struct hang_thread *thread, int epoll_fd, fd_list *fds)
{
    enum { LONGEST = 64 << 10 };
    CLEANUP(text_deinit) struct text info = {0};
    proc_read_all(&info, LONGEST, "/proc/%d/fdinfo/%d", thread->tid, epoll_fd);
    for (const char *at = text_str(&info); (at = strstr(at, "\ntfd:")); at++)
        vec_push(fds, (int)strtol(at + strlen("\ntfd:"), NULL, 10));
    vec_sort(fds, compare_fds);
}

void descriptor_list(const struct hang_thread *thread, fd_list *fds)
{
    const uint64_t *arguments = thread->blocked.call.arguments;
    enum use use;
    if (!find_use(&thread->blocked.call, &use))
        return;
    if (use == POLLS)
        list_polled(thread, arguments, fds);
    else if (use == SELECTS)
        list_selected(thread, arguments, fds);
    else if (use == EPOLLS)
        list_registered(thread, (int)arguments[0], fds);
    else
        vec_push(fds, (int)arguments[0]);
}

static void read_poll(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    enum { MOST_NAMED = 3, MOST_COUNTED = 500 };
    CLEANUP(vec_deinit) fd_list fds = {0};
    descriptor_list(thread, &fds);
    wait->kind = WAITS_POLL;
    text_printf(&wait->detail, "for events");
    for (size_t i = 0; i < fds.len && i < MOST_NAMED; i++) {
        text_printf(&wait->detail, i ? ", " : " on ");
        append_file(hang, thread, fds.data[i], &wait->detail);
    }
    if (fds.len > MOST_COUNTED)
        text_printf(&wait->detail, " and hundreds more");
    else if (fds.len > MOST_NAMED)
        text_printf(&wait->detail, " and %zu more", fds.len - MOST_NAMED);
}

// The wait channel spares a look-up of the path, which may be what blocks.
static bool opens_fifo(const struct hang_thread *thread, const char *path)
{
    char channel[128];
    proc_read(channel, sizeof(channel), "/proc/%d/wchan", thread->tid);
    if (strstr(channel, "wait_for_partner") || strstr(channel, "fifo_open"))
        return true;
    CLEANUP(free_ptr) char *inside = mem_printf("/proc/%d/root%s", thread->tid, path);
    struct statx status;
    return (thread->state != STATE_DISK || thread->process->is_frozen) &&
           guard_stat(thread->process->pid, inside, &status) && S_ISFIFO(status.stx_mode);
}

static bool read_path_call(const struct hang_thread *thread, bool has_dir, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    char name[GUARD_MOST_BYTES + 1] = "", dir[LINK_SIZE] = "", cwd[64];
    guard_read_memory(thread->process->pid, thread->tid, call->arguments[has_dir], name,
                      GUARD_MOST_BYTES);
    if (!name[0])
        return false;
    snprintf(cwd, sizeof(cwd), "/proc/%d/cwd", thread->tid);
    if (name[0] != '/' && has_dir && (int)call->arguments[0] != AT_FDCWD)
        fd_read_link(thread->tid, (int)call->arguments[0], dir);
    else if (name[0] != '/' && readlink(cwd, dir, sizeof(dir) - 1) < 0)
        dir[0] = '\0';
    CLEANUP(free_ptr) char *path = mem_printf("%s%s%s", dir, dir[0] && dir[1] ? "/" : "", name);

    bool has_flags = call->number == SYS_open || call->number == SYS_openat;
    if ((has_flags || call->number == SYS_creat) && opens_fifo(thread, path)) {
        wait->kind = WAITS_FIFO_OPEN;
        wait->is_output = !has_flags || (call->arguments[has_dir + 1] & O_ACCMODE) == O_WRONLY;
        text_printf(&wait->detail, "to open FIFO %s for %s", path,
                    wait->is_output ? "writing" : "reading");
        // Any partner would have ended the wait, unless the thread cannot run.
        if (thread->state == STATE_SLEEPING && !thread->process->is_frozen)
            text_printf(&wait->detail, ": nobody has it open for %s",
                        wait->is_output ? "reading" : "writing");
    } else {
        wait->kind = WAITS_FILE;
        text_printf(&wait->detail, "in %s on %s", syscall_name(call->number), path);
    }
    return true;
}

// A Unix socket has no peer until it is connected, so its address is only in the call.
static bool append_unix_address(const struct hang_thread *thread, struct text *out)
{
    const uint64_t *arguments = thread->blocked.call.arguments;
    struct sockaddr_un address = {0};
    size_t size =
        (socklen_t)arguments[2] < sizeof(address) ? (socklen_t)arguments[2] : sizeof(address);
    if (!thread_read(thread, arguments[1], &address, size) || address.sun_family != AF_UNIX)
        return false;
    address.sun_path[0] = address.sun_path[0] ?: '@';
    text_printf(out, "to Unix socket %.*s", (int)sizeof(address.sun_path), address.sun_path);
    return true;
}

bool descriptor_read_wait(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    const struct syscall *call = &thread->blocked.call;
    int fd = (int)call->arguments[0], command = (int)call->arguments[1];
    struct text *detail = &wait->detail;
    enum use use;
    if (!find_use(call, &use))
        return false;
    if (call->number == SYS_fcntl && command != F_SETLKW && command != F_OFD_SETLKW)
        use = USES;
    wait->is_from_memory =
        use == CONNECTS || use == POLLS || use == SELECTS || use == OPENS || use == OPENS_AT;
    switch (use) {
    case READS:
    case WRITES:
        wait->is_output = use == WRITES;
        text_printf(detail, use == WRITES ? "to write to " : "to read from ");
        wait->kind = append_file(hang, thread, fd, detail);
        break;
    case ACCEPTS:
    case LOCKS:
        wait->kind = use == LOCKS ? WAITS_FILE_LOCK : WAITS_ACCEPT;
        text_printf(detail, use == LOCKS ? "for a lock on " : "for a connection to ");
        append_file(hang, thread, fd, detail);
        break;
    case CONNECTS:
        wait->kind = WAITS_CONNECT;
        text_printf(detail, "to connect ");
        if (!append_unix_address(thread, detail))
            append_file(hang, thread, fd, detail);
        break;
    case USES:
        text_printf(detail, "in %s on ", syscall_name(call->number));
        wait->kind = append_file(hang, thread, fd, detail);
        break;
    case POLLS:
    case SELECTS:
    case EPOLLS:
        read_poll(hang, thread, wait);
        break;
    case OPENS:
    case OPENS_AT:
        return read_path_call(thread, use == OPENS_AT, wait);
    }
    return true;
}
