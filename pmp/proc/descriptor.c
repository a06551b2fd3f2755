#include "pmp/proc/descriptor.h"

#include "pmp/proc/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static enum descriptor_kind kind_of_device(unsigned major, unsigned minor)
{
    enum { MEMORY = 1, ZERO = 5, FULL = 7, RANDOM = 8, URANDOM = 9 };
    bool is_endless = minor == ZERO || minor == FULL || minor == RANDOM || minor == URANDOM;
    return major == MEMORY && is_endless ? DESCRIPTOR_ENDLESS : DESCRIPTOR_DEVICE;
}

// `kind` is "" for any.
static bool is_anonymous(const char *path, const char *kind)
{
    static const char prefix[] = "anon_inode:";
    char link[32] = "";
    return readlink(path, link, sizeof(link) - 1) > 0 && text_starts_with(link, prefix) &&
           (!*kind || strcmp(link + strlen(prefix), kind) == 0);
}

// Before Linux 5.15 every Unix socket has one name, and so none is known to keep messages.
static bool keeps_messages(const char *path)
{
    static const char key[] = "system.sockprotoname";
    char name[32] = "", unix_stream[32] = "";
    if (getxattr(path, key, name, sizeof(name) - 1) < 0)
        return false;
    CLEANUP(close_fd) int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    fgetxattr(own, key, unix_stream, sizeof(unix_stream) - 1);
    return !strstr(name, "TCP") && !strstr(name, "STREAM") && strcmp(name, unix_stream) != 0;
}

#define PATH_OF(tid, fd) \
    char path[64];       \
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd)

static struct descriptor read_status(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &status) < 0)
        return (struct descriptor){.kind = DESCRIPTOR_UNKNOWN};
    mode_t mode = status.stx_mode;
    return (struct descriptor){
        .kind = S_ISFIFO(mode)   ? DESCRIPTOR_PIPE
                : S_ISSOCK(mode) ? DESCRIPTOR_SOCKET
                : S_ISCHR(mode)  ? kind_of_device(status.stx_rdev_major, status.stx_rdev_minor)
                : is_anonymous(path, "") ? DESCRIPTOR_EVENTS
                                         : DESCRIPTOR_FILE,
        .size = S_ISBLK(mode) ? UINT64_MAX : status.stx_size,
    };
}

enum descriptor_kind descriptor_kind(pid_t tid, int fd)
{
    PATH_OF(tid, fd);
    return read_status(path).kind;
}

bool descriptors_are_visible(pid_t tid)
{
    CLEANUP(close_fd) int folder = proc_open("/proc/%d/fd", tid);
    return folder >= 0;
}

bool descriptor_is_anonymous(pid_t tid, int fd, const char *kind)
{
    PATH_OF(tid, fd);
    return is_anonymous(path, kind);
}

struct descriptor descriptor_read(pid_t tid, int fd)
{
    PATH_OF(tid, fd);
    struct descriptor descriptor = read_status(path);
    char info[128];
    if (descriptor.kind == DESCRIPTOR_UNKNOWN ||
        !proc_read(info, sizeof(info), "/proc/%d/fdinfo/%d", tid, fd))
        return descriptor;
    descriptor.is_nonblocking = strtoul(proc_field(info, "flags"), NULL, 8) & O_NONBLOCK;
    descriptor.keeps_messages =
        descriptor.kind == DESCRIPTOR_SOCKET && !descriptor.is_nonblocking && keeps_messages(path);
    descriptor.position = strtoull(proc_field(info, "pos"), NULL, 10);
    return descriptor;
}
