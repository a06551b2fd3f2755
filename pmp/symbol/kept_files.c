#include "pmp/symbol/kept_files.h"

#include "collapse/base/hash.h"
#include "pmp/object/file_place.h"
#include "pmp/proc/procfs.h"
#include "pmp/symbol/naming_child.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void add_mount_of(struct int_map *mounts, const char *path)
{
    CLEANUP(close_fd) int fd = open(path, O_PATH | O_CLOEXEC);
    int_map_set(mounts, file_place_of(fd).mount, true);
}

// Or -1, also for what is no file on a mount: a socket, or a file in memory.
static int open_held_file(int folder_fd, int number)
{
    char name[16], start[16] = "";
    snprintf(name, sizeof(name), "%d", number);
    if (readlinkat(folder_fd, name, start, sizeof(start) - 1) < 0 || *start != '/' ||
        text_starts_with(start, "/memfd:"))
        return -1;
    return openat(folder_fd, name, O_PATH | O_CLOEXEC);
}

bool kept_files_do_harm(pid_t pid, struct module_source source)
{
    CLEANUP(int_map_deinit) struct int_map busy_mounts = {0};
    int_map_set(&busy_mounts, file_place_of(source.fd).mount, true);
    int_map_set(&busy_mounts, file_place_of(source.search.root_fd).mount, true);
    add_mount_of(&busy_mounts, "/");
    for (size_t i = 0; i < source.search.debug_dir_count; i++)
        add_mount_of(&busy_mounts, source.search.debug_dirs[i]);

    CLEANUP(close_fd) int folder_fd = proc_open("/proc/%d/fd", pid);
    CLEANUP(vec_deinit) pid_list numbers = {0};
    proc_list_ids(folder_fd, &numbers);
    vec_each(number, &numbers) {
        CLEANUP(close_fd)
        int fd = *number < NAMING_CHILD_FIRST_OWN_FD ? -1 : open_held_file(folder_fd, *number);
        if (fd >= 0 && (file_is_deleted(fd) || !int_map_get(&busy_mounts, file_place_of(fd).mount)))
            return true;
    }
    return false;
}
