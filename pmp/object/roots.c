#include "pmp/object/roots.h"

#include "pmp/target/safe_open.h"

#include <fcntl.h>

struct root root_of_target(const struct target *target)
{
    int fd = target_open_root(target);
    return (struct root){fd, file_place_of(fd)};
}

void root_deinit(struct root *root)
{
    close_fd(&root->fd);
}

void roots_init(struct roots *roots)
{
    int fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    *roots = (struct roots){.own = {fd, file_place_of(fd)}};
}

void roots_deinit(struct roots *roots)
{
    root_deinit(&roots->own);
    vec_each(other, &roots->others)
        root_deinit(&other->root);
    vec_deinit(&roots->others);
}

int roots_share(struct roots *roots, struct root root)
{
    if (root.fd < 0 || file_place_equal(root.place, roots->own.place))
        return -1;
    vec_each(other, &roots->others) {
        if (file_place_equal(other->root.place, root.place)) {
            other->users++;
            return other->root.fd;
        }
    }
    root.fd = fcntl(root.fd, F_DUPFD_CLOEXEC, 0);
    if (root.fd >= 0)
        vec_push(&roots->others, (struct shared_root){root, 1});
    return root.fd;
}

bool roots_release(struct roots *roots, int fd)
{
    vec_each(other, &roots->others) {
        if (other->root.fd == fd && !--other->users) {
            *other = roots->others.data[--roots->others.len];
            return true;
        }
    }
    return false;
}

static struct file_place debug_folder_in(struct root root)
{
    CLEANUP(close_fd) int fd = safe_open_dir_in_root(root.fd, "/usr/lib/debug");
    return file_place_of(fd);
}

int roots_reopen_in_own(const struct roots *roots, struct root root, int fd, const char *path)
{
    struct file_place own = roots->own.place, file = file_place_of(fd);
    // The path of a file on another file system is not tried: it may lead to a dead server. And a
    // namespace with debug files of its own needs its root.
    if (file.mount == own.mount || !file_place_same_inode(root.place, own) ||
        (file.mount != root.place.mount && file.device != own.device) ||
        !file_place_same_inode(debug_folder_in(root), debug_folder_in(roots->own)))
        return -1;
    int own_fd = safe_open_in_root(roots->own.fd, path);
    file.mount = own.mount;
    if (!file_place_equal(file_place_of(own_fd), file))
        close_fd(&own_fd);
    return own_fd;
}
