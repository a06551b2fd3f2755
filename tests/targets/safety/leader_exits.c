// leader_exits [MILLISECONDS]: the main thread spins that long and exits; the others go on.
#include "tests/targets/target.h"

FRAME void *survivor(void *unused)
{
    for (;;)
        spin_ns(1000 * 1000);
    return unused;
}

FRAME void *listener(void *unused)
{
    wait_for_end_of_input();
    _exit(0);
    return unused;
}

int main(int argc, char **argv)
{
    start_thread_with(survivor, NULL);
    start_thread_with(listener, NULL);
    announce_ready();
    spin_ns(argument_or(argc, argv, 1, 100) * 1000 * 1000);
    pthread_exit(NULL);
}
