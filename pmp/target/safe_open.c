#include "pmp/target/safe_open.h"

#include "collapse/base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_DEPTH = 128 };

// Opening through the O_PATH descriptor leaves no moment to swap the file for another kind.
static int reopen_if_regular(int path_fd)
{
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENODEV;
        return -1;
    }
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
    // O_NONBLOCK: do not wait for another process to give up a lease.
    return open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int safe_open(int dir_fd, const char *path)
{
    CLEANUP(close_fd) int path_fd = openat(dir_fd, path, O_PATH | O_CLOEXEC);
    return reopen_if_regular(path_fd);
}

// The directories from the root down. ".." pops one, so a rename cannot lead outside.
struct walk {
    int fds[MAX_DEPTH];
    size_t depth;
    char *path;
};

static void walk_up_to(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close_fd(&walk->fds[--walk->depth]);
}

static void walk_deinit(struct walk *walk)
{
    walk_up_to(walk, 0);
    free(walk->path);
}

// openat2's RESOLVE_IN_ROOT does this too, but older kernels and some sandboxes lack it.
static int resolve_in_root(int root_fd, const char *path)
{
    CLEANUP(walk_deinit) struct walk walk = {.path = mem_strdup(path)};
    char *rest = walk.path;
    int links = 0;
    for (char *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0)
            walk_up_to(&walk, walk.depth ? walk.depth - 1 : 0);
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        int parent = walk.depth ? walk.fds[walk.depth - 1] : root_fd;
        char target[PATH_MAX];
        ssize_t len = readlinkat(parent, name, target, sizeof(target));
        if ((len > 0 && ++links > MAX_LINKS) || walk.depth == MAX_DEPTH) {
            errno = ELOOP;
            return -1;
        }
        if (len > 0) {
            rest = mem_printf("%.*s/%s", (int)len, target, rest ? rest : "");
            free(walk.path);
            walk.path = rest;
            walk_up_to(&walk, target[0] == '/' ? 0 : walk.depth);
            continue;
        }
        int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            return -1;
        walk.fds[walk.depth++] = fd;
    }
    return walk.depth ? walk.fds[--walk.depth] : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
}

int safe_open_in_root(int root_fd, const char *path)
{
    CLEANUP(close_fd) int path_fd = resolve_in_root(root_fd, path);
    return reopen_if_regular(path_fd);
}

int safe_open_dir_in_root(int root_fd, const char *path)
{
    CLEANUP(close_fd) int path_fd = resolve_in_root(root_fd, path);
    return path_fd < 0 ? -1 : openat(path_fd, ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
}
