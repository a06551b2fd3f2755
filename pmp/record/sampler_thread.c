#include "pmp/record/sampler_thread.h"

#include "collapse/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

// How long the sampler may be blocked, or may compute, without getting any further.
static const int64_t longest_block_ns = 600 * NS_PER_MS, longest_work_ns = 3 * NS_PER_S;
static const int64_t longest_work_in_hold_ns = NS_PER_S;
static const int64_t check_ns = 50 * NS_PER_MS, longest_neglect_ns = 2 * NS_PER_S;

static void *run(void *context)
{
    struct sampler_thread *thread = context;
    thread->tid = gettid();
    pthread_setname_np(pthread_self(), "pmp-sampler");
    tick_loop_run(thread->loop);
    return NULL;
}

struct error *sampler_thread_start(struct sampler_thread *thread)
{
    sampler_block_signals();
    thread->loop->must_stop = false;
    thread->tid = 0;
    errno = pthread_create(&thread->handle, NULL, run, thread);
    thread->exists = !errno;
    return errno ? error_errno("cannot start the sampler") : NULL;
}

// Whether it has read any thread since `observations`, which this brings up to date.
static bool has_progressed(const struct sampler_thread *thread, uint64_t *observations)
{
    uint64_t before = *observations;
    *observations = ledger_observations(thread->loop->ledger);
    return *observations != before;
}

static int64_t cpu_time_ns(const struct sampler_thread *thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread->handle, &clock) == 0 ? clock_read_ns(clock) : -1;
}

// One that has no id yet has never had a CPU.
static bool is_blocked(const struct sampler_thread *thread)
{
    struct proc_stat stat;
    return thread->tid && (!proc_read_stat(thread->tid, &stat) || stat.state != 'R');
}

// Time that the sampler spends waiting for a CPU, or stopped with all of pmp, does not count.
static bool join_unless_stuck(const struct sampler_thread *thread)
{
    uint64_t seen = 0;
    for (int64_t blocked_ns = 0, cpu_before_ns = cpu_time_ns(thread);;) {
        struct timespec next_check = timespec_from_ns(clock_now_ns() + check_ns);
        if (pthread_clockjoin_np(thread->handle, NULL, CLOCK_MONOTONIC, &next_check) == 0)
            return true;
        if (has_progressed(thread, &seen)) {
            blocked_ns = 0;
            cpu_before_ns = cpu_time_ns(thread);
        } else if (is_blocked(thread)) {
            blocked_ns += check_ns;
        }
        bool holds = sampler_attentive_ns(thread->loop->sampler);
        if (blocked_ns >= longest_block_ns ||
            cpu_time_ns(thread) - cpu_before_ns >
                (holds ? longest_work_in_hold_ns : longest_work_ns))
            return false;
    }
}

bool sampler_thread_stop(struct sampler_thread *thread)
{
    if (!thread->exists)
        return true;
    thread->loop->must_stop = true;
    sampler_wake(thread->handle);
    thread->exists = !join_unless_stuck(thread);
    // The join returns a moment before the kernel detaches that thread's tracees.
    int64_t deadline_ns = clock_now_ns() + longest_block_ns;
    while (!thread->exists && tgkill(getpid(), thread->tid, 0) == 0 && clock_now_ns() < deadline_ns)
        usleep(50);
    return !thread->exists;
}

// The time is counted in calls too, since all of pmp may have been stopped meanwhile.
bool sampler_thread_neglects_a_thread(struct sampler_thread *thread)
{
    enum { PATIENT_CALLS = 20 };
    int64_t attentive_ns = sampler_attentive_ns(thread->loop->sampler);
    bool is_same = !has_progressed(thread, &thread->observations) && attentive_ns &&
                   attentive_ns == thread->attentive_ns;
    thread->attentive_ns = attentive_ns;
    thread->calls_in_neglect = is_same ? thread->calls_in_neglect + 1 : 0;
    return thread->calls_in_neglect >= PATIENT_CALLS &&
           clock_now_ns() - attentive_ns >= longest_neglect_ns;
}
