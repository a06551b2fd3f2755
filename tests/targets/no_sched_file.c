// Preloaded into pmp, it hides each thread's sched file, as a kernel without CONFIG_SCHED_DEBUG
// does.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    const char *name = strrchr(path, '/');
    if (!name || strcmp(name, "/sched") != 0)
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    errno = ENOENT;
    return -1;
}

int openat64(int folder, const char *path, int flags, ...) __attribute__((alias("openat")));
