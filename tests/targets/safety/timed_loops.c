// timed_loops [alone|beside-a-thread]: threads wait in epoll_wait, whose timeout starts again at
// each stop. At the end of its input, it prints for each its name and how often the timeout has
// fired. With a word, the main thread waits so for ever.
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

// Each of its waits differs from the last only in a count, which lies on its stack.
FRAME void *counting(void *unused)
{
    volatile int count = 0;
    for (int fd = epoll_create1(0);; count++)
        CHECK(epoll_wait(fd, &(struct epoll_event){0}, 1, 20) == 0);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        if (strcmp(argv[1], "beside-a-thread") == 0)
            start_thread_with(idle, NULL);
        announce_ready();
        counting(NULL);
    }
    void *(*bodies[])(void *) = {idle, shared, write_to_shared, changing};
    for (size_t i = 0; i < sizeof(bodies) / sizeof(*bodies); i++)
        start_thread_with(bodies[i], NULL);
    announce_ready();
    wait_for_end_of_input();
    printf("idle %ld\nshared %ld\nchanging %ld\n", idle_count, shared_count, changing_count);
}
