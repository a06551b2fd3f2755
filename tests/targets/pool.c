// pool THREADS BURST_US GAP_US: a large pool in which one thread after another wakes for a short
// burst. At the end of its input it prints the nanoseconds that the bursts took in all.
#include "tests/targets/target.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { MOST_THREADS = 10000 };
static sem_t turns[MOST_THREADS];
static long thread_count, burst_us, gap_us;
static _Atomic int64_t burst_total_ns;

FRAME void burst(void)
{
    int64_t start_ns = now_ns();
    spin_ns(burst_us * 1000);
    burst_total_ns += now_ns() - start_ns;
}

FRAME void *member(void *turn)
{
    while (sem_wait(turn) == 0)
        burst();
    return NULL;
}

FRAME void *dispatch(void *unused)
{
    for (long i = 0;; i++) {
        usleep(gap_us);
        sem_post(&turns[i % thread_count]);
    }
    return unused;
}

int main(int argc, char **argv)
{
    thread_count = argument_or(argc, argv, 1, 500);
    burst_us = argument_or(argc, argv, 2, 1000);
    gap_us = argument_or(argc, argv, 3, 30000);
    CHECK(thread_count <= MOST_THREADS);
    for (long i = 0; i < thread_count; i++) {
        sem_init(&turns[i], 0, 0);
        start_thread_with(member, &turns[i]);
    }
    announce_ready();
    char go;
    CHECK(read(STDIN_FILENO, &go, 1) == 1);
    start_thread_with(dispatch, NULL);
    wait_for_end_of_input();
    printf("%lld\n", (long long)burst_total_ns);
    fflush(stdout);
    _exit(0);
}
