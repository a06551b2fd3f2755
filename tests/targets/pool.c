// pool THREADS BURST_US GAP_US: a large pool in which one thread after another wakes for a short
// burst. It starts at one byte of input, and at the next prints the number of bursts so far.
#include "tests/targets/target.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { MOST_THREADS = 10000 };
static sem_t turns[MOST_THREADS];
static long thread_count, burst_us, gap_us;
static _Atomic long bursts;

FRAME void burst(void)
{
    spin_ns(burst_us * 1000);
    bursts++;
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
    CHECK(read(STDIN_FILENO, &go, 1) == 1);
    printf("%ld\n", (long)bursts);
    fflush(stdout);
    wait_for_end_of_input();
    _exit(0);
}
