#include "pmp/proc/memory.h"

#include "pmp/proc/procfs.h"

#include <pthread.h>
#include <unistd.h>

static bool has_vm_readv;

// A seccomp filter may forbid process_vm_readv and still leave /proc.
static void probe_vm_readv(void)
{
    char from = 1, to;
    struct iovec local = {&to, 1}, remote = {&from, 1};
    has_vm_readv = process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == 1;
}

static size_t gather_from_proc(pid_t tid, const struct iovec *ranges, size_t count, char *buffer)
{
    CLEANUP(close_fd) int fd = proc_open("/proc/%d/mem", tid);
    size_t total = 0;
    for (size_t i = 0; fd >= 0 && i < count; i++) {
        ssize_t got = pread(fd, buffer + total, ranges[i].iov_len, (off_t)ranges[i].iov_base);
        total += got > 0 ? got : 0;
        if (got != (ssize_t)ranges[i].iov_len)
            break;
    }
    return total;
}

size_t memory_gather(pid_t tid, const struct iovec *ranges, size_t count, void *buffer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe_vm_readv);
    if (!has_vm_readv)
        return gather_from_proc(tid, ranges, count, buffer);
    struct iovec local = {buffer, 0};
    for (size_t i = 0; i < count; i++)
        local.iov_len += ranges[i].iov_len;
    ssize_t got = process_vm_readv(tid, &local, 1, ranges, count, 0);
    return got > 0 ? got : 0;
}

size_t memory_read(pid_t tid, uint64_t addr, void *buffer, size_t size)
{
    return memory_gather(tid, &(struct iovec){(void *)addr, size}, 1, buffer);
}
