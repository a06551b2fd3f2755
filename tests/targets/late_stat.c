// Preloaded into pmp, it delays some reads of a running thread's stat until the thread's name has
// changed, as if pmp had lost its CPU at the worst moment. The memory then stays unreadable for a
// little longer, as while an exec loads the new program.
#include "tests/targets/target.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static int64_t loading_until_ns;

static ssize_t read_text(int fd, char *text, size_t size)
{
    ssize_t length = syscall(SYS_pread64, fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return length;
}

static void await_new_name(int fd)
{
    static unsigned turn;
    char first[64], now[64];
    read_text(fd, first, sizeof(first));
    const char *end = strstr(first, ") R ");
    if (!end || turn++ % 3)
        return;
    for (int naps = 0; naps < 100; naps++) {
        usleep(20);
        if (read_text(fd, now, sizeof(now)) <= 0)
            return;
        if (strncmp(first, now, end - first) != 0) {
            loading_until_ns = now_ns() + 1000 * 1000;
            return;
        }
    }
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "pmp-sampler") == 0)
        await_new_name(fd);
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    errno = EFAULT;
    return now_ns() < loading_until_ns ? -1
                                       : syscall(SYS_process_vm_readv, pid, local, local_count,
                                                 remote, remote_count, flags);
}
