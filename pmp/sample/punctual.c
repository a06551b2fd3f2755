#include "pmp/sample/punctual.h"

#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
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

// From Linux 6.12, a thread with a short slice preempts others on waking. Earlier kernels ignore
// it.
static void take_short_slices(void)
{
    enum { SHORTEST_SLICE_NS = 100 * 1000 };
    struct scheduling own = {.size = sizeof(own),
                             .policy = SCHED_OTHER,
                             .nice = getpriority(PRIO_PROCESS, 0),
                             .runtime_ns = SHORTEST_SLICE_NS};
    syscall(SYS_sched_setattr, 0, &own, 0);
    // A change of policy resets this.
    prctl(PR_SET_TIMERSLACK, 1);
}

void punctual_outrank(struct punctuality *punctuality, bool outranks)
{
    if (!punctuality->may_outrank || outranks == punctuality->outranks)
        return;
    if (outranks)
        punctuality->may_outrank =
            sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0;
    else
        take_short_slices();
    punctuality->outranks = outranks && punctuality->may_outrank;
}

void punctual_init(struct punctuality *punctuality)
{
    int policy = sched_getscheduler(0);
    *punctuality = (struct punctuality){policy == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) <= 0,
                                        policy == SCHED_FIFO || policy == SCHED_RR};
    if (policy == SCHED_OTHER)
        take_short_slices();
}
