#include "pmp/hang/gather/descriptors.h"

#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/open_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct reader {
    struct snapshot *snapshot;
    struct socket_table *sockets;
    const struct snapshot_thread *thread;
    const struct target *target;
    bool is_live;
};

static bool is_fifo(const struct snapshot_thread *thread, const char *path)
{
    struct statx status;
    return guard_stat(thread->pid, path, &status) && S_ISFIFO(status.stx_mode);
}

static struct wait_file read_file(const struct reader *reader, int fd)
{
    const struct snapshot_thread *thread = reader->thread;
    char link[LINK_SIZE] = "", path[64];
    if (reader->is_live)
        fd_read_link(thread->tid, fd, link);
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread->tid, fd);
    struct wait_file file = {.type = link[0] ? FILE_OTHER : FILE_CLOSED,
                             .fd = fd,
                             .name = snapshot_string(reader->snapshot, link)};
    if (text_starts_with(link, "socket:[")) {
        file.type = FILE_OTHER_SOCKET;
        file.inode = strtoull(link + strlen("socket:["), NULL, 10);
        socket_table_describe(reader->sockets, reader->snapshot, thread->tid, &file);
    } else if (text_starts_with(link, "pipe:")) {
        file.type = FILE_PIPE;
    } else if (link[0] == '/' && thread->state != STATE_DISK && is_fifo(thread, path)) {
        file.type = FILE_FIFO;
    }
    return file;
}

static enum wait_kind kind_of_wait_on(enum wait_file_type type)
{
    switch (type) {
    case FILE_PIPE:
    case FILE_FIFO:
        return WAITS_PIPE;
    case FILE_TCP:
    case FILE_UDP:
    case FILE_UNIX_SOCKET:
    case FILE_OTHER_SOCKET:
        return WAITS_SOCKET;
    case FILE_CLOSED:
    case FILE_OTHER:
        break;
    }
    return WAITS_FILE;
}

// The call's first argument is the descriptor. With WAITS_NOT, its file decides the kind.
static void read_one(const struct reader *reader, enum wait_kind kind, struct wait *wait)
{
    wait->files[0] = read_file(reader, (int)reader->thread->blocked.call.arguments[0]);
    wait->file_count = 1;
    wait->object = ON_DESCRIPTORS;
    wait->kind = kind ?: kind_of_wait_on(wait->files[0].type);
}

static void set_path(const struct reader *reader, enum wait_kind kind, enum wait_file_type type,
                     const char *path, struct wait *wait)
{
    wait->kind = kind;
    wait->object = ON_PATH;
    wait->files[0] =
        (struct wait_file){.type = type, .name = snapshot_string(reader->snapshot, path)};
    wait->file_count = 1;
}

static int compare_fds(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static void list_registered(pid_t tid, int epoll_fd, fd_list *fds)
{
    enum { LONGEST = 64 << 10 };
    CLEANUP(text_deinit) struct text info = {0};
    proc_read_all(&info, LONGEST, "/proc/%d/fdinfo/%d", tid, epoll_fd);
    for (const char *at = text_str(&info); (at = strstr(at, "\ntfd:")); at++)
        vec_push(fds, (int)strtol(at + strlen("\ntfd:"), NULL, 10));
    vec_sort(fds, compare_fds);
}

static void read_poll(const struct reader *reader, struct wait *wait)
{
    const struct syscall *call = &reader->thread->blocked.call;
    CLEANUP(vec_deinit) fd_list fds = {0};
    wait->is_from_memory = syscall_kind(call->number) != SYSCALL_EPOLLS;
    if (wait->is_from_memory)
        arguments_polled(reader->target, call, &fds);
    else if (reader->is_live)
        list_registered(reader->thread->tid, (int)call->arguments[0], &fds);
    wait->kind = WAITS_POLL;
    wait->object = ON_DESCRIPTORS;
    wait->file_count = fds.len;
    for (size_t i = 0; i < fds.len && i < DESCRIBED_FILES; i++)
        wait->files[i] = read_file(reader, fds.data[i]);
}

// The wait channel spares a look-up of the path, which may be what blocks.
static bool opens_fifo(const struct snapshot_thread *thread, bool is_frozen, const char *path)
{
    char channel[128];
    proc_read(channel, sizeof(channel), "/proc/%d/wchan", thread->tid);
    if (strstr(channel, "wait_for_partner") || strstr(channel, "fifo_open"))
        return true;
    CLEANUP(free_ptr) char *inside = mem_printf("/proc/%d/root%s", thread->tid, path);
    return (thread->state != STATE_DISK || is_frozen) && is_fifo(thread, inside);
}

static char *make_absolute(pid_t tid, int folder_fd, const char *name)
{
    char folder[LINK_SIZE] = "", cwd[64];
    snprintf(cwd, sizeof(cwd), "/proc/%d/cwd", tid);
    if (name[0] != '/' && folder_fd != AT_FDCWD)
        fd_read_link(tid, folder_fd, folder);
    else if (name[0] != '/' && readlink(cwd, folder, sizeof(folder) - 1) < 0)
        folder[0] = '\0';
    return mem_printf("%s%s%s", folder, folder[0] && folder[1] ? "/" : "", name);
}

static void read_path_call(const struct reader *reader, struct wait *wait)
{
    const struct snapshot_thread *thread = reader->thread;
    const struct syscall *call = &thread->blocked.call;
    CLEANUP(free_ptr) char *name = arguments_path(reader->target, call);
    if (!name)
        return;
    wait->is_from_memory = true;
    if (!reader->is_live)
        return set_path(reader, WAITS_FILE, FILE_OTHER, name, wait);
    bool has_folder = syscall_kind(call->number) == SYSCALL_USES_PATH_AT;
    CLEANUP(free_ptr)
    char *path = make_absolute(thread->tid, has_folder ? (int)call->arguments[0] : AT_FDCWD, name);

    bool is_frozen = snapshot_process(reader->snapshot, thread->pid)->is_frozen;
    bool has_flags = syscall_is(call->number, "open") || syscall_is(call->number, "openat");
    if (!(has_flags || syscall_is(call->number, "creat")) || !opens_fifo(thread, is_frozen, path))
        return set_path(reader, WAITS_FILE, FILE_OTHER, path, wait);
    set_path(reader, WAITS_FIFO_OPEN, FILE_FIFO, path, wait);
    bool writes = !has_flags || (call->arguments[has_folder + 1] & O_ACCMODE) == O_WRONLY;
    wait->direction = writes ? TO_WRITE : TO_READ;
    // Any partner would have ended the wait, unless the thread cannot run.
    wait->has_no_partner = thread->state == STATE_SLEEPING && !is_frozen;
}

// A Unix socket has no peer until it is connected, so its address is only in the call.
static void read_connect(const struct reader *reader, struct wait *wait)
{
    CLEANUP(free_ptr)
    char *address = arguments_unix_address(reader->target, &reader->thread->blocked.call);
    wait->is_from_memory = true;
    if (address)
        set_path(reader, WAITS_CONNECT, FILE_UNIX_SOCKET, address, wait);
    else
        read_one(reader, WAITS_CONNECT, wait);
}

static bool waits_for_file_lock(const struct syscall *call)
{
    int command = (int)call->arguments[1];
    return !syscall_is(call->number, "fcntl") || command == F_SETLKW || command == F_OFD_SETLKW;
}

void descriptors_read_wait(struct snapshot *snapshot, const struct target *target,
                           struct socket_table *sockets, const struct snapshot_thread *thread,
                           struct wait *wait)
{
    const struct reader reader = {snapshot, sockets, thread, target, .is_live = sockets};
    const struct syscall *call = &thread->blocked.call;
    switch (syscall_kind(call->number)) {
    case SYSCALL_READS:
    case SYSCALL_WRITES:
        wait->direction = syscall_kind(call->number) == SYSCALL_WRITES ? TO_WRITE : TO_READ;
        return read_one(&reader, WAITS_NOT, wait);
    case SYSCALL_USES_DESCRIPTOR:
        return read_one(&reader, WAITS_NOT, wait);
    case SYSCALL_ACCEPTS:
        return read_one(&reader, WAITS_ACCEPT, wait);
    case SYSCALL_LOCKS_FILE:
        return read_one(&reader, waits_for_file_lock(call) ? WAITS_FILE_LOCK : WAITS_NOT, wait);
    case SYSCALL_CONNECTS:
        return read_connect(&reader, wait);
    case SYSCALL_POLLS:
    case SYSCALL_SELECTS:
    case SYSCALL_EPOLLS:
        return read_poll(&reader, wait);
    case SYSCALL_USES_PATH:
    case SYSCALL_USES_PATH_AT:
        return read_path_call(&reader, wait);
    default:
        return;
    }
}
