#include "pmp/proc/file_limit.h"

#include <sys/resource.h>

long file_limit_raise(void)
{
    enum { MOST = 1 << 20 };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MOST ? limit.rlim_max : MOST;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        getrlimit(RLIMIT_NOFILE, &limit);
    return (long)limit.rlim_cur;
}
