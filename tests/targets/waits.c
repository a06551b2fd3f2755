// One thread in each named wait, and named after it. It makes files in the current directory.
// Usage: waits WAIT...
#include "tests/targets/target.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { LONG_S = 500 };

static int listen_on_loopback(struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(fd, (void *)address, sizeof(*address)) == 0 && listen(fd, 1) == 0);
    CHECK(getsockname(fd, (void *)address, &(socklen_t){sizeof(*address)}) == 0);
    return fd;
}

static int listen_on_path(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(fd, (void *)address, sizeof(*address)) == 0 && listen(fd, 0) == 0);
    return fd;
}

static int silent_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    return ends[0];
}

FRAME void in_sleep(void)
{
    nanosleep(&(struct timespec){LONG_S, 0}, NULL);
}

FRAME void in_poll(void)
{
    poll(&(struct pollfd){listen_on_path(&(struct sockaddr_un){AF_UNIX, "polled"}), POLLIN, 0}, 1,
         LONG_S * 1000);
}

FRAME void in_select(void)
{
    int fd = silent_pipe();
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    select(fd + 1, &set, NULL, NULL, &(struct timeval){LONG_S, 0});
}

FRAME void in_epoll(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, listen_on_path(&(struct sockaddr_un){AF_UNIX, "epolled"}), &event);
    for (;;)
        epoll_wait(fd, &event, 1, -1);
}

FRAME void in_accept(void)
{
    struct sockaddr_in address;
    CHECK(accept(listen_on_loopback(&address), NULL, NULL) < 0);
}

FRAME void in_recv(void)
{
    struct sockaddr_in address;
    listen_on_loopback(&address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(connect(fd, (void *)&address, sizeof(address)) == 0);
    dprintf(open("port", O_WRONLY | O_CREAT, 0600), "%d", ntohs(address.sin_port));
    recv(fd, &address, 1, 0);
}

FRAME void in_connect(void)
{
    struct sockaddr_un address = {AF_UNIX, "full"};
    listen_on_path(&address);
    while (connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, sizeof(address)) == 0) {
    }
}

FRAME void in_fifo(void)
{
    static const char name[] = "odd\n\033[31mfifo";
    mkfifo(name, 0600);
    CHECK(open(name, O_RDONLY) < 0);
}

FRAME void in_terminal(void)
{
    char byte;
    int fd = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(unlockpt(fd) == 0 && read(open(ptsname(fd), O_RDWR | O_NOCTTY), &byte, 1) < 0);
}

static void wait_on_condition(long seconds, long nanoseconds)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;) {
        int64_t end_ns = now_ns() + nanoseconds;
        struct timespec end = {end_ns / 1000000000 + seconds, end_ns % 1000000000};
        pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &end);
    }
}

FRAME void in_condition(void)
{
    wait_on_condition(LONG_S, 0);
}

FRAME void in_waking(void)
{
    wait_on_condition(0, 50000000);
}

FRAME void in_semaphore(void)
{
    static sem_t tickets;
    sem_init(&tickets, 0, 0);
    sem_wait(&tickets);
}

FRAME void in_barrier(void)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_barrier_wait(&barrier);
}

FRAME void in_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, in_once);
}

FRAME void in_signal(void)
{
    pause();
}

FRAME void in_child(void)
{
    pid_t children[2];
    for (int i = 0; i < 2; i++)
        if (!(children[i] = fork()))
            execlp("sleep", "sleep", i ? "501" : "502", NULL);
    waitpid(children[1], NULL, 0);
}

static int rest_without_exec(void *unused)
{
    (void)unused;
    return (int)syscall(BY_CPU(SYS_pause, SYS_ppoll), 0, 0, 0, 0);
}

// The parent of a vfork is in D state.
FRAME void in_vfork(void)
{
    static char stack[1 << 16];
    clone(rest_without_exec, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL);
}

FRAME void in_flock(void)
{
    flock(open("locked", O_RDWR), LOCK_EX);
}

FRAME void in_posix_lock(void)
{
    fcntl(open("locked", O_RDWR), F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_len = 10});
}

FRAME void in_ofd_lock(void)
{
    fcntl(open("locked", O_RDWR), F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_len = 10});
}

// Whoever reads this page blocks, pmp included.
static void withhold(void *page)
{
    int fd = (int)syscall(SYS_userfaultfd, 0);
    struct uffdio_register range = {{(uintptr_t)page, 4096}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK(ioctl(fd, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    CHECK(ioctl(fd, UFFDIO_REGISTER, &range) == 0);
}

FRAME void in_missing_page(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    withhold(page);
    syscall(SYS_futex, page, 128, 2, NULL);
}

// Such a page lies in the middle of its stack.
FRAME void in_missing_stack(void)
{
    char buffer[2 * 4096];
    char *page = buffer + -(uintptr_t)buffer % 4096;
    CHECK(madvise(page, 4096, MADV_DONTNEED) == 0);
    withhold(page);
    in_poll();
}

FRAME void in_spin(void)
{
    static volatile int is_released;
    while (!is_released) {
    }
}

FRAME void parse(void)
{
    spin_ns(1000000);
}

FRAME void render(void)
{
    spin_ns(1000000);
}

FRAME void in_work(void)
{
    for (;;) {
        parse();
        render();
    }
}

#define WAIT(name)       \
    {                    \
#name, in_##name \
    }

static void *run(void *name)
{
    static const struct {
        const char *name;
        void (*wait)(void);
    } waits[] = {
        WAIT(sleep),        WAIT(poll),          WAIT(select),  WAIT(epoll),      WAIT(accept),
        WAIT(recv),         WAIT(connect),       WAIT(fifo),    WAIT(terminal),   WAIT(condition),
        WAIT(waking),       WAIT(semaphore),     WAIT(barrier), WAIT(once),       WAIT(signal),
        WAIT(child),        WAIT(vfork),         WAIT(flock),   WAIT(posix_lock), WAIT(ofd_lock),
        WAIT(missing_page), WAIT(missing_stack), WAIT(spin),    WAIT(work),
    };
    name_thread(name);
    for (size_t i = 0; i < sizeof(waits) / sizeof(waits[0]); i++)
        while (strcmp(name, waits[i].name) == 0)
            waits[i].wait();
    abort();
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    for (int i = 2; i < argc; i++)
        start_thread_with(run, argv[i]);
    announce_ready();
    run(argv[1]);
}
