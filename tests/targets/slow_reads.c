// Preloaded into pmp, it makes each read of a target's memory slow. SLOW_READS says how: the read
// "sleeps" for a moment, "blocks" for ever, or "spins" for ever.
#include "tests/targets/target.h"

#include <sys/syscall.h>
#include <sys/uio.h>

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags)
{
    const char *how = getenv("SLOW_READS");
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (how && strcmp(name, "pmp-sampler") == 0) {
        if (strcmp(how, "spins") == 0)
            spin_ns(INT64_MAX / 2);
        do
            usleep(3000);
        while (strcmp(how, "blocks") == 0);
    }
    return syscall(SYS_process_vm_readv, pid, local, local_count, remote, remote_count, flags);
}
