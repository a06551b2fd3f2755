#include "pmp/sample/punctual.h"

#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel's struct sched_attr, which glibc declares only from 2.41.
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
};

bool become_punctual(void)
{
    enum { SHORTEST_SLICE_NS = 100 * 1000 };
    prctl(PR_SET_TIMERSLACK, 1);
    struct scheduling own = {0};
    if (syscall(SYS_sched_getattr, 0, &own, sizeof(own), 0) < 0 || own.policy != SCHED_OTHER)
        return own.policy == SCHED_FIFO || own.policy == SCHED_RR;
    // From Linux 6.12, a thread with a short slice preempts others on waking; and only from then
    // does the kernel report a slice.
    if (own.runtime_ns) {
        own.runtime_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &own, 0);
        return false;
    }
    return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0;
}
