// Half a second on one thread, then half a second on three while the first one waits.
#include "tests/targets/target.h"

enum { WORKERS = 3, PHASE_NS = 500000000 };

FRAME void serial_phase(void)
{
    spin_ns(PHASE_NS);
}

FRAME void parallel_phase(void)
{
    spin_ns(PHASE_NS);
}

FRAME void *work(void *name)
{
    name_thread(name);
    parallel_phase();
    return NULL;
}

int main(void)
{
    serial_phase();
    char *names[WORKERS] = {"red", "green", "blue"};
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start_thread_with(work, names[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return 0;
}
