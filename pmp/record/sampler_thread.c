#include "pmp/record/sampler_thread.h"

#include "collapse/base/clock.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static const int64_t stuck_after_ns = 600 * NS_PER_MS, longest_neglect_ns = 2 * NS_PER_S;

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
    errno = pthread_create(&thread->handle, NULL, run, thread);
    thread->exists = !errno;
    return errno ? error_errno("cannot start the sampler") : NULL;
}

bool sampler_thread_stop(struct sampler_thread *thread)
{
    if (!thread->exists)
        return true;
    thread->loop->must_stop = true;
    sampler_wake(thread->handle);
    int64_t deadline_ns = clock_now_ns() + stuck_after_ns;
    struct timespec deadline = timespec_from_ns(deadline_ns);
    thread->exists = pthread_clockjoin_np(thread->handle, NULL, CLOCK_MONOTONIC, &deadline);
    // The join returns a moment before the kernel detaches that thread's tracees.
    while (!thread->exists && tgkill(getpid(), thread->tid, 0) == 0 && clock_now_ns() < deadline_ns)
        usleep(50);
    return !thread->exists;
}

// The time is counted in calls too, since all of pmp may have been stopped meanwhile.
bool sampler_thread_neglects_a_thread(struct sampler_thread *thread)
{
    enum { PATIENT_CALLS = 20 };
    int64_t attentive_ns = sampler_attentive_ns(thread->loop->sampler);
    bool is_same = attentive_ns && attentive_ns == thread->attentive_ns;
    thread->attentive_ns = attentive_ns;
    thread->calls_in_neglect = is_same ? thread->calls_in_neglect + 1 : 0;
    return thread->calls_in_neglect >= PATIENT_CALLS &&
           clock_now_ns() - attentive_ns >= longest_neglect_ns;
}
