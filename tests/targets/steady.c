// steady BUSY IDLE: that many threads spin, 70% in one function and 30% in another, and that many
// wait in each of several calls in turn. The main thread waits for the end of its input.
#include "tests/targets/target.h"

#include <poll.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>

// Only the main thread waits on it, so another thread that sleeps is in its final wait.
static sem_t started;

FRAME void seventy(void)
{
    spin_ns(700 * 1000);
}

FRAME void thirty(void)
{
    spin_ns(300 * 1000);
}

FRAME void *busy(void *unused)
{
    name_thread("busy");
    sem_post(&started);
#ifdef WITHOUT_CLOCK
    for (volatile bool spins = true; spins;) {
    }
#endif
    for (;;) {
        seventy();
        thirty();
    }
    return unused;
}

FRAME void in_pause(void)
{
    pause();
}

FRAME void in_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&condition, &mutex);
}

FRAME void in_epoll(void)
{
    static int epoll_fd;
    if (!epoll_fd)
        epoll_fd = epoll_create1(0);
    // gdb and eu-stack make it fail.
    while (epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, -1) < 0)
        CHECK(errno == EINTR);
}

FRAME void in_sleep(void)
{
    sleep(100000);
}

FRAME void in_poll(void)
{
    poll(NULL, 0, 100000 * 1000);
}

FRAME void *idle(void *index)
{
    static void (*const waits[])(void) = {in_pause, in_condition, in_epoll, in_sleep, in_poll};
    name_thread("idle");
    sem_post(&started);
    waits[(uintptr_t)index % 5]();
    CHECK(!"a wait ended");
    return NULL;
}

int main(int argc, char **argv)
{
    long busy_count = argument_or(argc, argv, 1, 1), idle_count = argument_or(argc, argv, 2, 0);
    sem_init(&started, 0, 0);
    for (long i = 0; i < idle_count; i++)
        start_thread_with(idle, (void *)i);
    for (long i = 0; i < busy_count; i++)
        start_thread_with(busy, NULL);
    for (long i = 0; i < busy_count + idle_count; i++)
        CHECK(sem_wait(&started) == 0);
    announce_ready();
    wait_for_end_of_input();
    _exit(0);
}
