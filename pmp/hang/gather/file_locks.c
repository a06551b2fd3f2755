#include "pmp/hang/gather/file_locks.h"

#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/processes.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

enum { FDINFO_SIZE = 16 << 10 };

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

static uint64_t inode_of(const struct snapshot_thread *thread, int fd)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread->tid, fd);
    struct statx status;
    return fd_read_info(thread->tid, fd).inode
               ?: guard_stat(thread->pid, path, &status) ? status.stx_ino
                                                         : 0;
}

// Finds the thread's request in /proc/locks, and the pid that took the lock in its way.
static bool find_request(const struct snapshot_thread *thread, struct file_lock *wanted,
                         pid_t *taker)
{
    enum { LONGEST = 16 << 20 };
    const struct syscall *call = &thread->blocked.call;
    struct live_target live = guarded_target(thread->pid, thread->tid);
    uint64_t inode = inode_of(thread, (int)call->arguments[0]), start = 0;
    bool is_flock = syscall_is(call->number, "flock");
    bool knows_start = !is_flock && arguments_lock_start(&live.target, call, &start);
    pid_t pid = !is_flock && (int)call->arguments[1] == F_OFD_SETLKW ? -1 : thread->pid;

    CLEANUP(text_deinit) struct text table = {0};
    proc_read_all(&table, LONGEST, "/proc/locks");
    struct file_lock held = {0};
    char *rest = table.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!parse_lock(line, wanted))
            continue;
        if (!wanted->is_waiting)
            held = *wanted;
        else if (wanted->inode == inode && wanted->is_flock == is_flock && wanted->pid == pid &&
                 (!knows_start || wanted->start == start)) {
            *taker = held.number == wanted->number ? held.pid : 0;
            return true;
        }
    }
    // In a pid namespace, the table leaves out a lock whose taker has exited, and its waiters too.
    *taker = 0;
    *wanted = (struct file_lock){.is_flock = true,
                                 .is_exclusive = call->arguments[1] & LOCK_EX,
                                 .inode = inode,
                                 .end = UINT64_MAX};
    return is_flock;
}

static bool file_holds_lock(const struct open_file *file, const struct file_lock *wanted)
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
void file_locks_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                             const struct snapshot_thread *thread, struct wait *wait)
{
    struct file_lock wanted;
    pid_t taker;
    if (!find_request(thread, &wanted, &taker))
        return;
    char link[LINK_SIZE];
    int fd = (int)thread->blocked.call.arguments[0];
    fd_read_link(thread->tid, fd, link);
    open_files_read(&cache->files, &cache->processes);
    // Only if no file of that name has it is every other one tried: it may be a hard link.
    for (int tries_all = 0; tries_all <= 1 && !wait->holders.len; tries_all++)
        vec_each(file, &cache->files.rows)
            if ((tries_all || strcmp(path_basename(file->link), path_basename(link)) == 0) &&
                // Without a device to go by, the whole path must agree.
                (wanted.file[0] || strcmp(file->link, link) == 0) &&
                (wanted.is_posix || file->pid != thread->pid || file->fd != fd) &&
                file_holds_lock(file, &wanted))
                process_add_as_holder(snapshot, file->pid, &wait->holders);
    // An alarm is the usual way to give such a wait a timeout.
    wait->is_certain = wait->holders.len && !snapshot_process(snapshot, thread->pid)->catches_alarm;
    if (!wait->holders.len && taker > 0 && cache->files.is_partial)
        process_add_as_holder(snapshot, taker, &wait->holders);
}
