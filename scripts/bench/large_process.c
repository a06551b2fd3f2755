// Has 1,000 threads, most of which wait for a mutex, and 4 GB of memory in use.
#include "tests/targets/target.h"

#include <semaphore.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;

FRAME void descend(uintptr_t depth)
{
    if (depth)
        descend(depth - 1);
    else
        pthread_mutex_lock(&table_lock);
}

FRAME void *work(void *index)
{
    sem_post(&started);
    descend((uintptr_t)index % 10);
    return NULL;
}

int main(void)
{
    enum { THREADS = 1000 };
    const size_t size = (size_t)4 << 30;
    char *volatile heap = malloc(size);
    CHECK(heap);
    memset(heap, 1, size);
    pthread_mutex_lock(&table_lock);
    sem_init(&started, 0, 0);
    for (uintptr_t i = 1; i < THREADS; i++) {
        start_thread_with(work, (void *)i);
        CHECK(sem_wait(&started) == 0);
    }
    announce_ready();
    wait_for_end_of_input();
    _exit(0);
}
