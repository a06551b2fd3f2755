// timed_loops: threads wait in epoll_wait, whose timeout starts again at each stop. At the end of
// its input, it prints for each its name and how often the timeout has fired.
#include "tests/targets/target.h"

#include <stdatomic.h>
#include <sys/epoll.h>

enum { TIMEOUT_MS = 100 };
static atomic_long idle_count, shared_count, changing_count;
static volatile long *_Atomic shared_local;

FRAME void time_out(int fd)
{
    CHECK(epoll_wait(fd, &(struct epoll_event){0}, 1, TIMEOUT_MS) == 0);
}

FRAME void doze(void)
{
    usleep(TIMEOUT_MS * 1000);
}

FRAME void *idle(void *unused)
{
    name_thread("idle");
    for (int fd = epoll_create1(0);; idle_count++)
        time_out(fd);
    return unused;
}

// Another thread keeps writing to its stack.
FRAME void *shared(void *unused)
{
    name_thread("shared");
    volatile long local = 0;
    shared_local = &local;
    for (int fd = epoll_create1(0);; shared_count++)
        time_out(fd);
    return unused;
}

FRAME void *write_to_shared(void *unused)
{
    name_thread("writer");
    for (;; usleep(1000))
        if (shared_local)
            ++*shared_local;
    return unused;
}

FRAME void *changing(void *unused)
{
    name_thread("changing");
    for (int fd = epoll_create1(0);; changing_count++) {
        time_out(fd);
        doze();
    }
    return unused;
}

int main(void)
{
    void *(*bodies[])(void *) = {idle, shared, write_to_shared, changing};
    for (size_t i = 0; i < sizeof(bodies) / sizeof(*bodies); i++)
        start_thread_with(bodies[i], NULL);
    announce_ready();
    wait_for_end_of_input();
    printf("idle %ld\nshared %ld\nchanging %ld\n", idle_count, shared_count, changing_count);
}
