#include "pmp/hang/gather/open_files.h"

#include "collapse/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int64_t longest_scan_ns = 2 * NS_PER_S;

void fd_read_link(pid_t tid, int fd, char link[LINK_SIZE])
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    ssize_t len = readlink(path, link, LINK_SIZE - 1);
    link[len > 0 ? len : 0] = '\0';
}

struct fd_info fd_read_info(pid_t tid, int fd)
{
    char info[512];
    bool exists = proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", tid, fd);
    unsigned long flags = strtoul(proc_field(info, "flags"), NULL, 8);
    return (struct fd_info){.is_open = exists && !(flags & O_PATH),
                            .access = (int)flags & O_ACCMODE,
                            .inode = strtoull(proc_field(info, "ino"), NULL, 10),
                            .position = strtoull(proc_field(info, "pos"), NULL, 10)};
}

static void read_files_of(struct open_files *files, pid_t pid, int64_t deadline_ns)
{
    char link[LINK_SIZE];
    snprintf(link, sizeof(link), "/proc/%d/fd", pid);
    DIR *dir = opendir(link);
    if (!dir) {
        files->has_forbidden |= !proc_errno_is_gone();
        return;
    }
    for (struct dirent *entry; clock_now_ns() < deadline_ns && (entry = readdir(dir));) {
        ssize_t len = readlinkat(dirfd(dir), entry->d_name, link, sizeof(link) - 1);
        files->has_forbidden |= len < 0 && errno == EACCES;
        link[len > 0 ? len : 0] = '\0';
        if (text_starts_with(link, "socket:["))
            int_map_set(&files->owner_by_socket, strtoull(link + strlen("socket:["), NULL, 10),
                        pid);
        if (link[0] == '/' || text_starts_with(link, "pipe:"))
            vec_push(&files->rows, (struct open_file){pid, (int)strtol(entry->d_name, NULL, 10),
                                                      mem_strdup(link)});
    }
    closedir(dir);
}

void open_files_read(struct open_files *files, struct process_list *processes)
{
    if (files->is_read)
        return;
    files->is_read = true;
    process_list_read(processes);
    int64_t deadline_ns = clock_now_ns() + longest_scan_ns;
    // pmp may have inherited the very pipe or lock from the shell that started both.
    vec_each(process, &processes->rows)
        if (process->pid != getpid())
            read_files_of(files, process->pid, deadline_ns);
    files->is_cut_short = clock_now_ns() >= deadline_ns;
}

void open_files_deinit(struct open_files *files)
{
    vec_each(file, &files->rows)
        free(file->link);
    vec_deinit(&files->rows);
    int_map_deinit(&files->owner_by_socket);
    *files = (struct open_files){0};
}
