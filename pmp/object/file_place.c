#include "pmp/object/file_place.h"

#include "pmp/proc/procfs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static bool read_status(int fd, unsigned wanted, struct statx *status)
{
    return fd >= 0 && statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, wanted, status) == 0;
}

// statx tells it from Linux 5.8 on. In a sandbox that tells it nowhere, the device must do.
static uint64_t mount_without_statx(int fd, dev_t device)
{
    char info[256] = "";
    proc_read(info, sizeof(info), "/proc/self/fdinfo/%d", fd);
    return strtoull(proc_field(info, "mnt_id"), NULL, 10) ?: device;
}

struct file_place file_place_of(int fd)
{
    struct statx status;
    if (!read_status(fd, STATX_INO | STATX_MNT_ID, &status))
        return (struct file_place){0};
    dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    uint64_t mount =
        status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : mount_without_statx(fd, device);
    return (struct file_place){mount + 1, device, status.stx_ino};
}

bool file_is_deleted(int fd)
{
    struct statx status;
    return read_status(fd, STATX_NLINK, &status) && (status.stx_mask & STATX_NLINK) &&
           !status.stx_nlink;
}
