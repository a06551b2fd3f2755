// Finds the other processes behind a wait: a pipe's other end, a file lock's holder, a child.
#include "pmp/hang/census.h"
#include "pmp/hang/examine.h"
#include "pmp/hang/guard.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { FDINFO_SIZE = 16 << 10 };

struct open_file {
    int access;     // O_RDONLY, O_WRONLY or O_RDWR
    uint64_t inode; // 0 before Linux 5.14
};

static bool read_open_file(pid_t tid, int fd, struct open_file *file)
{
    char info[512];
    bool is_open = proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", tid, fd);
    unsigned long flags = strtoul(proc_field(info, "flags"), NULL, 8);
    *file = (struct open_file){(int)flags & O_ACCMODE, strtoull(proc_field(info, "ino"), NULL, 10)};
    return is_open && !(flags & O_PATH);
}

static void add_other_ends(struct hang *hang, const struct hang_thread *thread, int fd,
                           struct wait *wait)
{
    char link[LINK_SIZE];
    struct open_file own, other;
    fd_read_link(thread->tid, fd, link);
    if (!read_open_file(thread->tid, fd, &own))
        return;
    int useless = own.access != O_RDWR ? own.access : wait->is_output ? O_WRONLY : O_RDONLY;
    census_take_files(hang->census);
    vec_each(file, &hang->census->files) {
        // An event loop's pipe to itself says nothing.
        if (strcmp(file->link, link) != 0 ||
            (wait->kind == WAITS_POLL && file->pid == thread->process->pid))
            continue;
        if (read_open_file(file->pid, file->fd, &other) && other.inode == own.inode &&
            other.access != useless)
            roster_add_holder(hang, wait, file->pid);
    }
}

void peers_of_pipes(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    enum { MOST_POLLED = 3 };
    CLEANUP(vec_deinit) fd_list fds = {0};
    descriptor_list(thread, &fds);
    if (fds.len > MOST_POLLED)
        return;
    // A poll that also watches something else does not hang on its pipes.
    vec_each(fd, &fds) {
        char link[LINK_SIZE];
        fd_read_link(thread->tid, *fd, link);
        if (wait->kind == WAITS_POLL && !text_starts_with(link, "pipe:"))
            return;
    }
    vec_each(fd, &fds)
        add_other_ends(hang, thread, *fd, wait);
}

// A line of /proc/locks or fdinfo: "3: -> POSIX  ADVISORY  WRITE 812 fe:00:1234 0 EOF".
struct file_lock {
    long number;
    bool is_waiting, is_flock, is_posix, is_exclusive;
    pid_t pid;
    char file[64];
    uint64_t inode, start, end;
};

static bool parse_lock(const char *line, struct file_lock *lock)
{
    char *at, family[16], mode[16], pid[16], start[24], end[24];
    *lock = (struct file_lock){.number = strtol(line, &at, 10)};
    at += strspn(at, ": ");
    lock->is_waiting = *at == '-';
    at += strspn(at, "-> ");
    if (sscanf(at, "%15s %*s %15s %15s %63s %23s %23s", family, mode, pid, lock->file, start,
               end) != 6 ||
        !strchr(lock->file, ':'))
        return false;
    lock->is_flock = strcmp(family, "FLOCK") == 0;
    lock->is_posix = strcmp(family, "POSIX") == 0;
    lock->is_exclusive = strcmp(mode, "WRITE") == 0;
    lock->pid = (pid_t)strtol(pid, NULL, 10);
    lock->inode = strtoull(strrchr(lock->file, ':') + 1, NULL, 10);
    lock->start = strtoull(start, NULL, 10);
    lock->end = end[0] == 'E' ? UINT64_MAX : strtoull(end, NULL, 10);
    return lock->is_flock || lock->is_posix || strcmp(family, "OFDLCK") == 0;
}

static bool locks_conflict(const struct file_lock *wanted, const struct file_lock *held)
{
    bool is_same_file =
        wanted->file[0] ? strcmp(wanted->file, held->file) == 0 : wanted->inode == held->inode;
    return is_same_file && wanted->is_flock == held->is_flock &&
           (wanted->is_exclusive || held->is_exclusive) && wanted->start <= held->end &&
           held->start <= wanted->end &&
           !(wanted->is_posix && held->is_posix && wanted->pid == held->pid);
}

// Finds the thread's request in /proc/locks, and the pid that took the lock in its way.
static bool find_request(const struct hang_thread *thread, struct file_lock *wanted, pid_t *taker)
{
    enum { LONGEST = 16 << 20 };
    const struct syscall *call = &thread->blocked.call;
    char path[64];
    struct statx status;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread->tid, (int)call->arguments[0]);
    struct open_file own;
    read_open_file(thread->tid, (int)call->arguments[0], &own);
    if (!own.inode && guard_stat(thread->process->pid, path, &status))
        own.inode = status.stx_ino;
    bool is_flock = call->number == SYS_flock;
    struct flock range = {.l_whence = SEEK_CUR};
    if (!is_flock)
        thread_read(thread, call->arguments[2], &range, sizeof(range));
    bool knows_start = range.l_whence == SEEK_SET && range.l_len >= 0;
    pid_t pid = !is_flock && (int)call->arguments[1] == F_OFD_SETLKW ? -1 : thread->process->pid;

    CLEANUP(text_deinit) struct text table = {0};
    proc_read_all(&table, LONGEST, "/proc/locks");
    struct file_lock held = {0};
    char *rest = table.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!parse_lock(line, wanted))
            continue;
        if (!wanted->is_waiting)
            held = *wanted;
        else if (wanted->inode == own.inode && wanted->is_flock == is_flock && wanted->pid == pid &&
                 (!knows_start || wanted->start == (uint64_t)range.l_start)) {
            *taker = held.number == wanted->number ? held.pid : 0;
            return true;
        }
    }
    // In a pid namespace, the table leaves out a lock whose taker has exited, and its waiters too.
    *taker = 0;
    *wanted = (struct file_lock){.is_flock = true,
                                 .is_exclusive = call->arguments[1] & LOCK_EX,
                                 .inode = own.inode,
                                 .end = UINT64_MAX};
    return is_flock;
}

static bool file_holds_lock(const struct census_file *file, const struct file_lock *wanted)
{
    char info[FDINFO_SIZE];
    proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", file->pid, file->fd);
    struct file_lock held;
    for (const char *at = info; *(at = proc_field(at, "lock"));)
        if (parse_lock(at, &held) && locks_conflict(wanted, &held))
            return true;
    return false;
}

// The pid in /proc/locks is whoever took the lock, and a child may have kept it since. So the
// holders are those whose descriptors show it.
void peers_of_file_lock(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    struct file_lock wanted;
    pid_t taker;
    if (!find_request(thread, &wanted, &taker))
        return;
    char link[LINK_SIZE];
    int fd = (int)thread->blocked.call.arguments[0];
    fd_read_link(thread->tid, fd, link);
    census_take_files(hang->census);
    // Only if no file of that name has it is every other one tried: it may be a hard link.
    for (int tries_all = 0; tries_all <= 1 && !wait->holders.len; tries_all++)
        vec_each(file, &hang->census->files)
            if ((tries_all || strcmp(path_basename(file->link), path_basename(link)) == 0) &&
                // Without a device to go by, the whole path must agree.
                (wanted.file[0] || strcmp(file->link, link) == 0) &&
                (wanted.is_posix || file->pid != thread->process->pid || file->fd != fd) &&
                file_holds_lock(file, &wanted))
                roster_add_holder(hang, wait, file->pid);
    // An alarm is the usual way to give such a wait a timeout.
    wait->is_certain = wait->holders.len && !thread->process->catches_alarm;
    if (!wait->holders.len && taker > 0 && hang->census->misses_files)
        roster_add_holder(hang, wait, taker);
}

// Of the ids that a process has, from pmp's namespace inwards, the one at `level`.
static pid_t id_at_level(pid_t pid, const char *field, int level)
{
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/status", pid);
    char *at = (char *)proc_field(status, field);
    pid_t id = (pid_t)strtol(at, &at, 10);
    for (int i = 0; i < level; i++)
        id = *at == '\t' ? (pid_t)strtol(at, &at, 10) : 0;
    return id;
}

struct wanted_child {
    int level;
    pid_t pid, group; // as the parent knows them; 0 for any
    bool is_vforked;
};

static struct wanted_child read_wanted_child(const struct hang_thread *thread)
{
    enum { BY_PIDFD = 3 };
    const struct syscall *call = &thread->blocked.call;
    pid_t parent = thread->process->pid;
    int first = (int)call->arguments[0], second = (int)call->arguments[1];
    struct wanted_child wanted = {0};
    while (id_at_level(parent, "NSpid", wanted.level + 1))
        wanted.level++;
    pid_t own_group = id_at_level(parent, "NSpgid", wanted.level);
    if (call->number == SYS_wait4) {
        wanted.pid = first > 0 ? first : 0;
        wanted.group = first == 0 ? own_group : first < -1 && first != INT32_MIN ? -first : 0;
    } else if (call->number == SYS_waitid && first == BY_PIDFD) {
        char info[512];
        proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", thread->tid, second);
        wanted = (struct wanted_child){.pid = (pid_t)strtol(proc_field(info, "Pid"), NULL, 10)};
    } else if (call->number == SYS_waitid) {
        wanted.pid = first == P_PID ? second : 0;
        wanted.group = first == P_PGID ? second ?: own_group : 0;
    } else {
        wanted.is_vforked = call->number != SYS_rt_sigsuspend;
    }
    return wanted;
}

void peers_of_parent(struct hang *hang, const struct hang_thread *thread, struct wait *wait)
{
    struct wanted_child wanted = read_wanted_child(thread);
    census_take_processes(hang->census);
    vec_each(child, &hang->census->processes)
        if (child->parent == thread->process->pid &&
            (!wanted.is_vforked || child->has_not_execed) &&
            (!wanted.pid || id_at_level(child->pid, "NSpid", wanted.level) == wanted.pid) &&
            (!wanted.group || id_at_level(child->pid, "NSpgid", wanted.level) == wanted.group))
            roster_add_holder(hang, wait, child->pid);
    if (wait->kind != WAITS_CHILD || !wait->holders.len)
        return;
    // Another thread could start one more child.
    wait->is_certain = !thread->process->catches_alarm &&
                       (wanted.pid || wanted.is_vforked || thread->process->thread_count == 1);
    text_clear(&wait->detail);
    text_printf(&wait->detail, "for %s",
                wanted.is_vforked       ? "an exec or exit by its child"
                : wait->holders.len > 1 ? "one of its children"
                                        : "its child");
}
