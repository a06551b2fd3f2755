// crowded SPINNERS SLEEPERS: threads that never wait, the second of them at a higher nice value,
// and threads that do nothing but sleep for a millisecond at a time.
#include "tests/targets/target.h"

FRAME void *spin(void *is_nice)
{
    name_thread(is_nice ? "nice" : "spinner");
    CHECK(!is_nice || nice(5) >= 0);
    for (;;)
        spin_ns(1000 * 1000);
    return NULL;
}

FRAME void *doze(void *unused)
{
    name_thread("sleeper");
    // Such a thread does not push another off its CPU when it wakes.
    CHECK(pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0}) == 0);
    for (;;)
        usleep(1000);
    return unused;
}

int main(int argc, char **argv)
{
    for (long i = 0; i < argument_or(argc, argv, 1, 3); i++)
        start_thread_with(spin, i == 1 ? argv : NULL);
    for (long i = 0; i < argument_or(argc, argv, 2, 4); i++)
        start_thread_with(doze, NULL);
    announce_ready();
    wait_for_end_of_input();
    _exit(0);
}
