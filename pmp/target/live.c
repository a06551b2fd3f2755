#include "pmp/target/live.h"

#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"
#include "pmp/target/safe_open.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct live_target *live_of(const struct target *target)
{
    return (const struct live_target *)target;
}

static bool has_vm_readv;

// A seccomp filter may forbid process_vm_readv and still leave /proc.
static void probe_vm_readv(void)
{
    char from = 1, to;
    struct iovec local = {&to, 1}, remote = {&from, 1};
    has_vm_readv = process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1;
}

static size_t gather_from_proc(pid_t tid, const struct iovec *ranges, size_t count, char *buffer)
{
    CLEANUP(close_fd) int fd = proc_open("/proc/%d/mem", tid);
    size_t total = 0;
    for (size_t i = 0; fd >= 0 && i < count; i++) {
        ssize_t got = pread(fd, buffer + total, ranges[i].iov_len, (off_t)ranges[i].iov_base);
        total += got > 0 ? got : 0;
        if (got != (ssize_t)ranges[i].iov_len)
            break;
    }
    return total;
}

static size_t gather(const struct target *target, const struct iovec *ranges, size_t count,
                     void *buffer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe_vm_readv);
    pid_t tid = live_of(target)->tid;
    if (!has_vm_readv)
        return gather_from_proc(tid, ranges, count, buffer);
    struct iovec local = {buffer, 0};
    for (size_t i = 0; i < count; i++)
        local.iov_len += ranges[i].iov_len;
    ssize_t got = process_vm_readv(tid, &local, 1, ranges, count, 0);
    return got > 0 ? got : 0;
}

static struct program_start read_start(const struct target *target)
{
    pid_t tid = live_of(target)->tid;
    uint8_t vector[1024];
    CLEANUP(close_fd) int fd = proc_open("/proc/%d/auxv", tid);
    ssize_t size = fd < 0 ? 0 : read(fd, vector, sizeof(vector));
    struct program_start start = program_start_decode((struct bytes){vector, size > 0 ? size : 0});
    struct proc_stat stat;
    if (start.random_addr && proc_read_stat(tid, &stat))
        start.initial_sp = stat.initial_sp;
    return start;
}

// gVisor gives it no name.
static void name_vdso(const struct target *target, struct maps *maps)
{
    vec_each(row, &maps->rows)
        if (!row->inode && strcmp(row->path, VDSO_PATH) == 0)
            return;
    uint64_t addr = read_start(target).vdso_addr;
    vec_each(row, &maps->rows)
        if (row->start == addr && row->is_executable && !*row->path)
            row->path = VDSO_PATH;
}

static bool read_maps(const struct target *target, struct maps *maps)
{
    enum { LONGEST = 64 << 20 };
    proc_read_all(&maps->text, LONGEST, "/proc/%d/maps", live_of(target)->tid);
    maps_parse(maps);
    name_vdso(target, maps);
    return maps->rows.len;
}

static struct target_identity identify(const struct target *target)
{
    const struct live_target *live = live_of(target);
    struct target_identity identity = {0};
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/status", live->pid);
    identity.inner_pid = proc_inner_id(status);
    proc_read(status, sizeof(status), "/proc/%d/status", live->tid);
    identity.owner = strtoul(proc_field(status, "Uid"), NULL, 10);
    struct proc_stat stat;
    int64_t boot_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME);
    if (proc_read_stat(live->pid, &stat))
        identity.started = (time_t)(boot_ns / NS_PER_S + stat.start_ticks / sysconf(_SC_CLK_TCK));
    return identity;
}

static int open_root(const struct target *target)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/root", live_of(target)->tid);
    return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool starts_with(int fd, struct bytes expected)
{
    CLEANUP(free_ptr) uint8_t *found = mem_zeroed(expected.size, 1);
    return pread(fd, found, expected.size, 0) > 0 &&
           memcmp(found, expected.data, expected.size) == 0;
}

// Keeps `fd` only if it is the mapped file. On overlayfs and btrfs, stat and the maps give
// different devices, so there the content must agree instead.
static int keep_if_mapped(int fd, struct mapped_file file)
{
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == file.row->inode &&
        (status.st_dev == file.row->device ||
         (file.in_memory.size && starts_with(fd, file.in_memory))))
        return fd;
    close_fd(&fd);
    return -1;
}

static int open_mapped(const struct target *target, struct mapped_file file)
{
    pid_t tid = live_of(target)->tid;
    const struct map_row *row = file.row;
    // This needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
    char path[96];
    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, row->start,
             row->end);
    int fd = keep_if_mapped(safe_open(AT_FDCWD, path), file);
    if (fd < 0 && file.root_fd >= 0)
        fd = keep_if_mapped(safe_open_in_root(file.root_fd, row->path), file);
    snprintf(path, sizeof(path), "/proc/%d/exe", tid);
    if (fd < 0)
        fd = keep_if_mapped(safe_open(AT_FDCWD, path), file);
    // The maps of a process in a chroot give paths from outside it. Only look before opening: the
    // path may lead anywhere.
    struct stat status;
    if (fd < 0 && stat(row->path, &status) == 0 && status.st_ino == row->inode)
        fd = keep_if_mapped(safe_open(AT_FDCWD, row->path), file);
    return fd;
}

struct live_target live_target(pid_t pid, pid_t tid)
{
    static const struct target_form form = {gather,   read_maps, read_start,
                                            identify, open_root, open_mapped};
    return (struct live_target){{&form, getpagesize()}, pid, tid};
}

bool live_target_is_forbidden(const struct live_target *live)
{
    // Address 0 is never mapped: the permission is checked, and nothing is read.
    char byte;
    return !target_read(&live->target, 0, &byte, 1) && (errno == EPERM || errno == EACCES);
}
