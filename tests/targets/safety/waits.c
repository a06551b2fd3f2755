// waits [EINTRS]: threads work and then wait, briefly or at length, in the calls that a ptrace stop
// makes fail with EINTR. No more than EINTRS may happen, and every timeout must fire.
#include "tests/targets/target.h"

#include <linux/aio_abi.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { KINDS = 6, LENGTHS = 2 };
static const int timeouts_ms[LENGTHS] = {1, 60};
static atomic_long eintrs;
static int semaphores;

struct waiter {
    int kind, timeout_ms, epoll_fd, sockets[2];
    aio_context_t aio;
};

FRAME long wait_once(const struct waiter *waiter)
{
    struct timespec timeout = {0, waiter->timeout_ms * 1000000L};
    sigset_t none;
    sigemptyset(&none);
    char byte;
    switch (waiter->kind) {
    case 0:
        return epoll_wait(waiter->epoll_fd, &(struct epoll_event){0}, 1, waiter->timeout_ms);
    case 1:
        return sigtimedwait(&none, NULL, &timeout);
    case 2:
        return semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &timeout);
    case 3:
        return recv(waiter->sockets[0], &byte, 1, 0);
    case 4:
        return read(waiter->sockets[0], &byte, 1);
    default:
        return syscall(SYS_io_getevents, waiter->aio, 1, 1, &(struct io_event){0}, &timeout);
    }
}

FRAME void *wait_often(void *index)
{
    struct waiter waiter = {.kind = (int)((uintptr_t)index % KINDS),
                            .timeout_ms = timeouts_ms[(uintptr_t)index / KINDS],
                            .epoll_fd = epoll_create1(0)};
    struct timeval timeout = {0, waiter.timeout_ms * 1000L};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, waiter.sockets) == 0);
    CHECK(setsockopt(waiter.sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    CHECK(waiter.kind < KINDS - 1 || syscall(SYS_io_setup, 1, &waiter.aio) == 0);
    for (;;) {
        spin_ns(20 * 1000);
        int64_t start_ns = now_ns();
        long result = wait_once(&waiter);
        eintrs += result < 0 && errno == EINTR;
        CHECK(result == 0 || errno == EAGAIN || errno == EINTR);
        // A timeout that started again at each stop would last as long as the recording.
        CHECK(now_ns() - start_ns < 900 * 1000 * 1000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    CHECK(semaphores >= 0);
    for (uintptr_t i = 0; i < KINDS * LENGTHS; i++)
        start_thread_with(wait_often, (void *)i);
    announce_ready();
    wait_for_end_of_input();
    long seen = eintrs;
    printf("%ld\n", seen);
    fflush(stdout);
    // The set outlives any process, and removing it fails the waits on it; so a child does that.
    pid_t parent = getpid();
    if (fork() == 0) {
        while (getppid() == parent)
            usleep(1000);
        _exit(semctl(semaphores, 0, IPC_RMID) < 0);
    }
    _exit(seen > argument_or(argc, argv, 1, 0));
}
