#include "pmp/proc/descriptor.h"

#include "pmp/proc/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum descriptor_kind kind_of_device(unsigned major, unsigned minor)
{
    enum { MEMORY = 1, ZERO = 5, FULL = 7, RANDOM = 8, URANDOM = 9 };
    bool is_endless = minor == ZERO || minor == FULL || minor == RANDOM || minor == URANDOM;
    return major == MEMORY && is_endless ? DESCRIPTOR_ENDLESS : DESCRIPTOR_DEVICE;
}

static bool is_anonymous(const char *path)
{
    static const char prefix[] = "anon_inode:";
    char start[sizeof(prefix)] = "";
    return readlink(path, start, sizeof(start) - 1) > 0 && strcmp(start, prefix) == 0;
}

static struct descriptor read_status(pid_t tid, int fd)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &status) < 0)
        return (struct descriptor){.kind = DESCRIPTOR_UNKNOWN};
    mode_t mode = status.stx_mode;
    return (struct descriptor){
        .kind = S_ISFIFO(mode)       ? DESCRIPTOR_PIPE
                : S_ISSOCK(mode)     ? DESCRIPTOR_SOCKET
                : S_ISCHR(mode)      ? kind_of_device(status.stx_rdev_major, status.stx_rdev_minor)
                : is_anonymous(path) ? DESCRIPTOR_EVENTS
                                     : DESCRIPTOR_FILE,
        .size = status.stx_size,
    };
}

enum descriptor_kind descriptor_kind(pid_t tid, int fd)
{
    return read_status(tid, fd).kind;
}

struct descriptor descriptor_read(pid_t tid, int fd)
{
    struct descriptor descriptor = read_status(tid, fd);
    char info[128];
    if (descriptor.kind == DESCRIPTOR_UNKNOWN ||
        !proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", tid, fd))
        return descriptor;
    descriptor.is_nonblocking = strtoul(proc_field(info, "flags"), NULL, 8) & O_NONBLOCK;
    descriptor.position = strtoull(proc_field(info, "pos"), NULL, 10);
    return descriptor;
}
