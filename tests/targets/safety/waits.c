// waits [EINTRS]: threads work and then wait, briefly or at length, in the calls that a ptrace stop
// ends. No more than EINTRS may happen, and every timeout must fire.
#include "tests/targets/target.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { KINDS = 13, AIO_KIND = 5, LENGTHS = 2 };
static const int timeouts_ms[LENGTHS] = {1, 60};
static atomic_long eintrs;
static int semaphores;

struct waiter {
    int kind, timeout_ms, epoll_fd, timer_fd, listener, sockets[2];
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
    case AIO_KIND:
        return syscall(SYS_io_getevents, waiter->aio, 1, 1, &(struct io_event){0}, &timeout);
    case 6:
        return accept(waiter->listener, NULL, NULL);
    case 7:
        return poll(NULL, 0, waiter->timeout_ms);
    case 8:
        return ppoll(NULL, 0, &timeout, NULL);
    case 9:
        return pselect(0, NULL, NULL, NULL, &timeout, NULL);
    case 10:
        return nanosleep(&timeout, NULL);
    case 11:
        return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &timeout, NULL, 0);
    default:
        timerfd_settime(waiter->timer_fd, 0, &(struct itimerspec){.it_value = timeout}, NULL);
        return read(waiter->timer_fd, &(uint64_t){0}, sizeof(uint64_t)) < 0 ? -1 : 0;
    }
}

FRAME void *wait_often(void *index)
{
    struct waiter waiter = {.kind = (int)((uintptr_t)index % KINDS),
                            .timeout_ms = timeouts_ms[(uintptr_t)index / KINDS],
                            .epoll_fd = epoll_create1(0),
                            .timer_fd = timerfd_create(CLOCK_MONOTONIC, 0),
                            .listener = socket(AF_UNIX, SOCK_STREAM, 0)};
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "waits %d", gettid());
    struct timeval timeout = {0, waiter.timeout_ms * 1000L};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, waiter.sockets) == 0);
    CHECK(setsockopt(waiter.sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    CHECK(bind(waiter.listener, (struct sockaddr *)&name, sizeof(name)) == 0);
    CHECK(listen(waiter.listener, 1) == 0);
    CHECK(setsockopt(waiter.listener, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0);
    CHECK(waiter.kind != AIO_KIND || syscall(SYS_io_setup, 1, &waiter.aio) == 0);
    for (;;) {
        spin_ns(20 * 1000);
        int64_t start_ns = now_ns();
        long result = wait_once(&waiter);
        eintrs += result < 0 && errno == EINTR;
        CHECK(result == 0 || errno == EAGAIN || errno == ETIMEDOUT || errno == EINTR);
        // A timeout that started again at each stop would last as long as the recording.
        CHECK(now_ns() - start_ns < 900 * 1000 * 1000);
    }
    return NULL;
}

// The set would outlive this process, and removing it fails the waits on it. So a process outside
// this one's family does that, once this one has ended in whatever way.
static void make_semaphores(void)
{
    int alive[2];
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    CHECK(semaphores >= 0 && !pipe(alive));
    if (fork() == 0) {
        if (setsid() < 0 || fork() != 0)
            _exit(0);
        close(alive[1]);
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            close(fd);
        _exit(read(alive[0], &(char){0}, 1) != 0 || semctl(semaphores, 0, IPC_RMID) < 0);
    }
    CHECK(wait(NULL) > 0);
}

int main(int argc, char **argv)
{
    make_semaphores();
    for (uintptr_t i = 0; i < KINDS * LENGTHS; i++)
        start_thread_with(wait_often, (void *)i);
    announce_ready();
    wait_for_end_of_input();
    long seen = eintrs;
    printf("%ld\n", seen);
    fflush(stdout);
    _exit(seen > argument_or(argc, argv, 1, 0));
}
