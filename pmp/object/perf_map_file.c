#include "pmp/object/perf_map_file.h"

#include "collapse/base/clock.h"
#include "pmp/object/safe_open.h"
#include "pmp/proc/procfs.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct perf_map_file {
    int tmp_fd, fd;
    char name[32];
    uid_t owner;
    time_t process_start;
};

static time_t start_time(pid_t pid)
{
    struct proc_stat stat;
    if (!proc_read_stat(pid, &stat))
        return 0;
    int64_t boot_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME);
    return (time_t)(boot_ns / NS_PER_S + stat.start_ticks / sysconf(_SC_CLK_TCK));
}

struct perf_map_file *perf_map_file_create(pid_t pid, pid_t tid, int root_fd)
{
    struct perf_map_file *file = mem_zeroed(1, sizeof(*file));
    char status[PROC_STATUS_SIZE];
    proc_read(status, sizeof(status), "/proc/%d/status", pid);
    snprintf(file->name, sizeof(file->name), "perf-%d.map", proc_inner_id(status));
    proc_read(status, sizeof(status), "/proc/%d/status", tid);
    file->owner = strtoul(proc_field(status, "Uid"), NULL, 10);
    file->process_start = start_time(pid);
    file->tmp_fd = root_fd < 0 ? -1 : safe_open_dir_in_root(root_fd, "/tmp");
    file->fd = -1;
    perf_map_file_fd(file);
    return file;
}

void perf_map_file_destroy(struct perf_map_file *file)
{
    if (!file)
        return;
    close_fd(&file->tmp_fd);
    close_fd(&file->fd);
    free(file);
}

int perf_map_file_fd(struct perf_map_file *file)
{
    // Anyone can write to /tmp, and an earlier process may have had the same id.
    int fd = file->tmp_fd < 0 ? -1 : safe_open_in_root(file->tmp_fd, file->name);
    struct stat found, held;
    if (fd >= 0 && fstat(fd, &found) == 0 && (found.st_uid == file->owner || found.st_uid == 0) &&
        found.st_mtime + 1 >= file->process_start &&
        (file->fd < 0 || fstat(file->fd, &held) < 0 || held.st_ino != found.st_ino)) {
        close_fd(&file->fd);
        file->fd = fd;
    } else {
        close_fd(&fd);
    }
    return file->fd;
}
