#include "pmp/hang/gather/file_locks.h"

#include "pmp/hang/gather/arguments.h"
#include "pmp/hang/gather/guard.h"
#include "pmp/hang/gather/lock_table.h"
#include "pmp/hang/gather/processes.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { FDINFO_SIZE = 16 << 10, LONGEST_TABLE = 16 << 20 };

// All zeros if the file cannot be seen.
static struct statx stat_descriptor(pid_t pid, pid_t tid, int fd)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    struct statx status = {0};
    guard_stat(pid, path, &status);
    return status;
}

static dev_t device_of(struct statx status)
{
    return makedev(status.stx_dev_major, status.stx_dev_minor);
}

static struct lock_request read_request(const struct snapshot_thread *thread)
{
    const struct syscall *call = &thread->blocked.call;
    int fd = (int)call->arguments[0];
    struct fd_info info = fd_read_info(thread->tid, fd);
    struct statx status = stat_descriptor(thread->pid, thread->tid, fd);
    struct lock_request request = {.lock = {.pid = thread->pid,
                                            .device = device_of(status),
                                            .inode = info.inode ?: status.stx_ino,
                                            .end = UINT64_MAX}};
    if (syscall_is(call->number, "flock")) {
        request.lock.family = FAMILY_FLOCK;
        request.lock.is_exclusive = call->arguments[1] & LOCK_EX;
        request.is_exact = true;
    } else {
        bool is_ofd = (int)call->arguments[1] == F_OFD_SETLKW;
        request.lock.family = is_ofd ? FAMILY_OFD : FAMILY_POSIX;
        request.lock.pid = is_ofd ? -1 : thread->pid;
        struct live_target live = guarded_target(thread->pid, thread->tid);
        request.is_exact =
            arguments_lock_range(&live.target, call, info.position, status.stx_size, &request.lock);
    }
    CLEANUP(text_deinit) struct text table = {0};
    proc_read_all(&table, LONGEST_TABLE, "/proc/locks");
    lock_request_look_up(text_str(&table), &request);
    return request;
}

static bool file_holds_lock(const struct open_file *file, const struct lock_request *request)
{
    char info[FDINFO_SIZE];
    proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", file->pid, file->fd);
    struct file_lock held;
    for (const char *at = info; *(at = proc_field(at, "lock"));)
        if (file_lock_parse(at, &held) && file_locks_conflict(&request->lock, &held) &&
            request->lock.device ==
                (request->is_listed ? held.device
                                    : device_of(stat_descriptor(file->pid, file->pid, file->fd))))
            return true;
    return false;
}

// A lock of the very open file that waits is not in its way, under whichever descriptor it shows.
static bool is_in_the_way(const struct snapshot_thread *thread, const struct open_file *file,
                          const struct lock_request *request, bool *is_sure)
{
    if (!file_holds_lock(file, request))
        return false;
    struct open_file own = {.pid = thread->tid, .fd = (int)thread->blocked.call.arguments[0]};
    if (request->lock.family == FAMILY_POSIX || !file_holds_lock(&own, request))
        return true;
    if (file->pid == thread->pid && file->fd == own.fd)
        return false;
    long order = syscall(SYS_kcmp, own.pid, file->pid, KCMP_FILE, own.fd, file->fd);
    *is_sure &= order >= 0;
    return order != 0;
}

// The pid in /proc/locks is whoever took the lock, and a child may have kept it since. So the
// holders are those whose descriptors show it.
void file_locks_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                             const struct snapshot_thread *thread, struct wait *wait)
{
    struct lock_request request = read_request(thread);
    char link[LINK_SIZE];
    fd_read_link(thread->tid, (int)thread->blocked.call.arguments[0], link);
    open_files_read(&cache->files, &cache->processes);
    bool is_sure = request.is_exact && !cache->files.is_cut_short;
    // Only if no file of that name has it is every other one tried: it may be a hard link.
    for (int tries_all = 0; tries_all <= 1 && !wait->holders.len; tries_all++) {
        vec_each(file, &cache->files.rows) {
            if ((!tries_all && strcmp(path_basename(file->link), path_basename(link)) != 0) ||
                !is_in_the_way(thread, file, &request, &is_sure))
                continue;
            wait->lock_fd = wait->holders.len ? wait->lock_fd : file->fd;
            process_add_as_holder(snapshot, file->pid, &wait->holders);
        }
    }
    wait->has_lock_fd = wait->holders.len;
    wait->is_inherited = request.taker > 0 && request.taker != thread->pid;
    wait->is_certain = wait->holders.len && is_sure;
    if (!wait->holders.len && request.taker > 0 &&
        (cache->files.has_forbidden || cache->files.is_cut_short))
        process_add_as_holder(snapshot, request.taker, &wait->holders);
}
