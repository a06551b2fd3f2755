#include "pmp/sample/punctuality.h"

#include "collapse/base/clock.h"
#include "pmp/proc/procfs.h"

#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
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

static bool take_real_time(struct priority_guard *guard)
{
    struct sched_param lowest = {.sched_priority = GUARDED_PRIORITY};
    // This comes first, since an ordinary thread can lose its CPU for long while it starts or arms
    // the guard.
    if (sched_setscheduler(0, SCHED_FIFO, &lowest) < 0)
        return false;
    if (!priority_guard_start(guard)) {
        take_short_slices();
        return false;
    }
    priority_guard_arm(guard);
    return true;
}

static void outrank(struct punctuality *punctuality, bool outranks)
{
    if (!punctuality->may_outrank || outranks == punctuality->outranks)
        return;
    if (outranks) {
        punctuality->may_outrank = take_real_time(&punctuality->guard);
    } else {
        take_short_slices();
        priority_guard_disarm(&punctuality->guard);
    }
    punctuality->outranks = outranks && punctuality->may_outrank;
}

void punctuality_note_sleep(struct punctuality *punctuality)
{
    if (punctuality->may_outrank && punctuality->outranks)
        priority_guard_disarm(&punctuality->guard);
}

void punctuality_note_waking(struct punctuality *punctuality)
{
    if (punctuality->may_outrank && punctuality->outranks)
        priority_guard_arm(&punctuality->guard);
}

void punctuality_yield_if_long(struct punctuality *punctuality, int64_t tick_began_ns)
{
    enum { CALLS_PER_CHECK = 16 };
    if (++punctuality->calls % CALLS_PER_CHECK == 0 && punctuality->outranks &&
        clock_now_ns() - tick_began_ns > NS_PER_MS)
        outrank(punctuality, false);
}

// The fourth field reads "runnable/all", and pmp is one of the runnable.
static bool is_crowded(const struct punctuality *punctuality)
{
    char text[128];
    char *slash =
        proc_reread(punctuality->loadavg_fd, text, sizeof(text)) ? strchr(text, '/') : NULL;
    const char *field = slash ? memrchr(text, ' ', slash - text) : NULL;
    return punctuality->cpu_count <= 1 || !field ||
           strtol(field, NULL, 10) > punctuality->cpu_count;
}

// Time for which the thread was blocked has kept nobody off the CPU.
static void pay_for_overrun(struct punctuality *punctuality)
{
    int64_t ran_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - punctuality->reviewed_cpu_ns;
    time_budget_spend(&punctuality->overruns, MIN(ran_ns, GUARDED_LONGEST_MS * NS_PER_MS),
                      clock_now_ns());
    outrank(punctuality, false);
}

void punctuality_review(struct punctuality *punctuality)
{
    enum { TICKS_PER_CHECK = 4, CHECKS_REMEMBERED = 16 };
    unsigned checks = punctuality->ticks / TICKS_PER_CHECK + 1;
    if (punctuality->ticks++ % TICKS_PER_CHECK == 0)
        punctuality->crowded_share += (is_crowded(punctuality) - punctuality->crowded_share) /
                                      (checks < CHECKS_REMEMBERED ? checks : CHECKS_REMEMBERED);
    if (priority_guard_has_acted(&punctuality->guard))
        pay_for_overrun(punctuality);
    outrank(punctuality, punctuality->crowded_share > 0.1 &&
                             clock_now_ns() >= time_budget_opens_ns(&punctuality->overruns));
    if (punctuality->outranks)
        punctuality->reviewed_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

// The kernel kills a real-time thread that runs for that long without sleeping. It counts in its
// own ticks, so even a short burst can be charged more than a limit that looks ample.
static bool real_time_is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_RTTIME, &limit) < 0 || limit.rlim_cur != RLIM_INFINITY;
}

void punctuality_init(struct punctuality *punctuality)
{
    int policy = sched_getscheduler(0);
    *punctuality = (struct punctuality){
        .may_outrank =
            policy == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) <= 0 && !real_time_is_limited(),
        .outranks = policy == SCHED_FIFO || policy == SCHED_RR,
        .loadavg_fd = proc_open("/proc/loadavg"),
        .cpu_count = CPU_SETSIZE,
    };
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(cpu_set_t), &allowed) == 0)
        punctuality->cpu_count = CPU_COUNT(&allowed);
    if (policy == SCHED_OTHER)
        take_short_slices();
    punctuality_review(punctuality);
}

void punctuality_deinit(struct punctuality *punctuality)
{
    outrank(punctuality, false);
    priority_guard_end(&punctuality->guard);
    close_fd(&punctuality->loadavg_fd);
}
