#include "pmp/object/perf_map_file.h"

#include "pmp/target/safe_open.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct perf_map_file {
    int tmp_fd, fd;
    char name[32];
    struct target_identity process;
};

struct perf_map_file *perf_map_file_create(struct target_identity process, int root_fd)
{
    struct perf_map_file *file = mem_zeroed(1, sizeof(*file));
    snprintf(file->name, sizeof(file->name), "perf-%d.map", process.inner_pid);
    file->process = process;
    file->tmp_fd = root_fd < 0 || process.is_gone ? -1 : safe_open_dir_in_root(root_fd, "/tmp");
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
    if (fd >= 0 && fstat(fd, &found) == 0 &&
        (found.st_uid == file->process.owner || found.st_uid == 0) &&
        found.st_mtime + 1 >= file->process.started &&
        (file->fd < 0 || fstat(file->fd, &held) < 0 || held.st_ino != found.st_ino)) {
        close_fd(&file->fd);
        file->fd = fd;
    } else {
        close_fd(&fd);
    }
    return file->fd;
}
