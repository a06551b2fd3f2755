// Preloaded into pmp, it makes the first reading of a thread's children out of date, as if pmp had
// then lost its CPU: it sends the process SIGUSR1, and waits until that has a child.
#include "tests/targets/target.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>

// 0 unless the descriptor is of a list of children.
static pid_t parent_of(int fd)
{
    char link[32], path[64] = "";
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    bool is_list = readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/children");
    return is_list ? (pid_t)strtol(path + strlen("/proc/"), NULL, 10) : 0;
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    static bool is_done;
    ssize_t length = syscall(SYS_pread64, fd, buffer, size, offset);
    pid_t parent = is_done ? 0 : parent_of(fd);
    if (parent) {
        is_done = true;
        CHECK(kill(parent, SIGUSR1) == 0);
        for (char digit; syscall(SYS_pread64, fd, &digit, 1, 0) == 0;)
            usleep(100);
    }
    return length;
}
