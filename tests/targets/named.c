// named NAME...: a sleeping thread of each name.
#include "tests/targets/target.h"

static pthread_barrier_t all_named;

FRAME void *sleeper(void *name)
{
    name_thread(name);
    pthread_barrier_wait(&all_named);
    for (;;)
        pause();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&all_named, NULL, argc);
    for (int i = 1; i < argc; i++)
        start_thread_with(sleeper, argv[i]);
    pthread_barrier_wait(&all_named);
    announce_ready();
    wait_for_end_of_input();
    return 0;
}
