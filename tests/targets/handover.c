// After a byte on stdin, a client hands work to the main thread, and waits for the answer on a
// semaphore or on a mutex that serves as one. It wakes nobody, so the process then looks as if
// gdb had stopped the main thread first, and the client only once that had run on.
#include "target.h"

#include <semaphore.h>

static sem_t work, answer;
static pthread_mutex_t pending = PTHREAD_MUTEX_INITIALIZER;

FRAME void *client(void *scene)
{
    char byte;
    pthread_mutex_lock(&pending);
    announce_ready();
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    __atomic_add_fetch((int *)&work, 1, __ATOMIC_SEQ_CST);
    announce_ready();
    if (strcmp(scene, "mutex") == 0)
        pthread_mutex_lock(&pending);
    else
        sem_wait(&answer);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    sem_init(&work, 0, 0);
    sem_init(&answer, 0, 0);
    start_thread_with(client, argv[1]);
    return sem_wait(&work);
}
