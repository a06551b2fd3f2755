// rally TIMES: while two threads are busy in WORK, a third executes the program OTHER, which does
// the same. Every other time the main thread exits first. The last one waits to be sampled.
#include "tests/targets/sampled.h"

#ifndef WORK
#define WORK work
#define OTHER "/proc/self/exe"
#endif

static long times;

FRAME void *WORK(void *unused)
{
    for (;;)
        spin_ns(1000 * 1000);
    return unused;
}

FRAME void *pass_on(void *unused)
{
    char left[24];
    snprintf(left, sizeof(left), "%ld", times - 1);
    if (!times) {
        spin_until_sampled();
        exit(0);
    }
    spin_ns((1 + times % 3) * 1000 * 1000);
    execl(OTHER, OTHER, left, NULL);
    CHECK(!"exec failed");
    return unused;
}

int main(int argc, char **argv)
{
    times = argument_or(argc, argv, 1, 0);
    start_thread_with(WORK, NULL);
    start_thread_with(pass_on, NULL);
    if (times % 2)
        pthread_exit(NULL);
    WORK(NULL);
}
