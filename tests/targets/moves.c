// After a byte on stdin, each thread does what its name says, and a second "ready" is printed.
#include "target.h"

#include <semaphore.h>
#include <signal.h>

static sem_t go, done;

FRAME void *stuck(void *name)
{
    name_thread(name);
    sem_post(&done);
    pause();
    return NULL;
}

FRAME void *returns(void *name)
{
    name_thread(name);
    do
        sem_post(&done);
    while (nanosleep(&(struct timespec){.tv_sec = 1000}, NULL) < 0);
    return NULL;
}

FRAME void *goes_on(void *name)
{
    name_thread(name);
    sem_post(&done);
    sem_wait(&go);
    return strcmp(name, "ends") == 0 ? NULL : stuck(name);
}

static void wake(int signal)
{
    (void)signal;
}

static void await_threads(int count)
{
    while (count--)
        CHECK(sem_wait(&done) == 0);
}

int main(void)
{
    char byte;
    sem_init(&go, 0, 0);
    sem_init(&done, 0, 0);
    signal(SIGUSR1, wake);
    start_thread_with(stuck, "stuck");
    start_thread_with(goes_on, "goes_on");
    pthread_t returning = start_thread_with(returns, "returns");
    pthread_t ending = start_thread_with(goes_on, "ends");
    await_threads(4);
    announce_ready();
    CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    sem_post(&go);
    sem_post(&go);
    pthread_kill(returning, SIGUSR1);
    pthread_join(ending, NULL);
    start_thread_with(stuck, "late");
    await_threads(3);
    announce_ready();
    pause();
    return 0;
}
