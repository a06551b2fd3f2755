#include "pmp/hang/census.h"

#include "collapse/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const int64_t longest_scan_ns = 2 * NS_PER_S;

void census_destroy(struct census *census)
{
    vec_each(file, &census->files)
        free(file->link);
    vec_each(socket, &census->sockets)
        free(*socket);
    vec_deinit(&census->processes);
    vec_deinit(&census->files);
    vec_deinit(&census->sockets);
    int_map_deinit(&census->socket_by_inode);
    int_map_deinit(&census->has_read_network);
    free(census);
}

void fd_read_link(pid_t tid, int fd, char link[LINK_SIZE])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    ssize_t len = readlink(path, link, LINK_SIZE - 1);
    link[len > 0 ? len : 0] = '\0';
}

void census_take_processes(struct census *census)
{
    if (census->has_processes)
        return;
    census->has_processes = true;
    CLEANUP(close_fd) int dir = proc_open("/proc");
    CLEANUP(vec_deinit) pid_list pids = {0};
    proc_list_ids(dir, &pids);
    struct proc_stat stat;
    vec_each(pid, &pids)
        if (proc_read_stat(*pid, &stat) && !stat.is_kernel_thread)
            vec_push(&census->processes,
                     (struct census_process){*pid, stat.parent, stat.has_not_execed});
}

static void take_files_of(struct census *census, pid_t pid, int64_t deadline_ns)
{
    char link[LINK_SIZE];
    snprintf(link, sizeof(link), "/proc/%d/fd", pid);
    DIR *dir = opendir(link);
    if (!dir) {
        census->misses_files |= !proc_errno_is_gone();
        return;
    }
    for (struct dirent *entry; clock_now_ns() < deadline_ns && (entry = readdir(dir));) {
        ssize_t len = readlinkat(dirfd(dir), entry->d_name, link, sizeof(link) - 1);
        census->misses_files |= len < 0 && errno == EACCES;
        link[len > 0 ? len : 0] = '\0';
        if (link[0] == '/' || text_starts_with(link, "pipe:"))
            vec_push(&census->files, (struct census_file){pid, (int)strtol(entry->d_name, NULL, 10),
                                                          mem_strdup(link)});
    }
    closedir(dir);
}

void census_take_files(struct census *census)
{
    if (census->has_files)
        return;
    census->has_files = true;
    census_take_processes(census);
    int64_t deadline_ns = clock_now_ns() + longest_scan_ns;
    // pmp may have inherited the very pipe or lock from the shell that started both.
    vec_each(process, &census->processes)
        if (process->pid != getpid())
            take_files_of(census, process->pid, deadline_ns);
    census->misses_files |= clock_now_ns() >= deadline_ns;
}
