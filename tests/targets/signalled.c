// Sixteen threads spin, and each gets a signal every 2 ms, whose handler spins for 40 us. On one
// CPU nearly all of their time is in the queue, and each starts its turn with a signal waiting.
#include "tests/targets/target.h"

#include <signal.h>

FRAME void handler(int signal)
{
    (void)signal;
    spin_ns(40L * 1000);
}

FRAME void *work(void *unused)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = gettid();
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 2000000}, {0, 2000000}}, NULL) == 0);
    for (;;)
        spin_ns(1000L * 1000);
    return unused;
}

int main(void)
{
    signal(SIGALRM, handler);
    for (int i = 0; i < 15; i++)
        start_thread_with(work, NULL);
    announce_ready();
    work(NULL);
}
