#include "pmp/hang/gather/pipes.h"

#include "pmp/hang/gather/processes.h"

#include <fcntl.h>
#include <string.h>

static void add_other_ends(struct snapshot *snapshot, struct proc_cache *cache,
                           const struct snapshot_thread *thread, int fd, struct wait *wait)
{
    char link[LINK_SIZE];
    fd_read_link(thread->tid, fd, link);
    struct fd_info own = fd_read_info(thread->tid, fd);
    if (!own.is_open)
        return;
    int same_end = own.access != O_RDWR          ? own.access
                   : wait->direction == TO_WRITE ? O_WRONLY
                                                 : O_RDONLY;
    open_files_read(&cache->files, &cache->processes);
    vec_each(file, &cache->files.rows) {
        // An event loop's pipe to itself says nothing.
        if (strcmp(file->link, link) != 0 || (wait->kind == WAITS_POLL && file->pid == thread->pid))
            continue;
        struct fd_info other = fd_read_info(file->pid, file->fd);
        if (other.is_open && other.inode == own.inode && other.access != same_end)
            process_add_as_holder(snapshot, file->pid, &wait->holders);
    }
}

void pipes_find_holders(struct snapshot *snapshot, struct proc_cache *cache,
                        const struct snapshot_thread *thread, struct wait *wait)
{
    if (wait->file_count > DESCRIBED_FILES)
        return;
    // A poll that also watches something else does not hang on its pipes.
    for (size_t i = 0; i < wait->file_count; i++)
        if (wait->kind == WAITS_POLL && wait->files[i].type != FILE_PIPE)
            return;
    for (size_t i = 0; i < wait->file_count; i++)
        add_other_ends(snapshot, cache, thread, wait->files[i].fd, wait);
}
