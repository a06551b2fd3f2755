// libc_waits alone|together: waits in each of libc's common ways, in a process or a thread each.
// It prints their names.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER, mine = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t being_read = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t being_written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static pthread_t main_thread;
static int empty[2], full[2], sockets[2], listener, lock_file;
static struct timespec far;
static sigset_t blocked;
static char buffer[1 << 20];

static pid_t start_child(void)
{
    pid_t child = fork();
    if (!child)
        _exit(pause());
    return child;
}

// clang-format off
#define WAITS(X)                                                                            \
    X(mutex_lock, pthread_mutex_lock(&taken))                                               \
    X(mutex_timedlock, pthread_mutex_timedlock(&taken, &far))                               \
    X(rwlock_rdlock, pthread_rwlock_rdlock(&being_written))                                 \
    X(rwlock_wrlock, pthread_rwlock_wrlock(&being_read))                                    \
    X(cond_wait, pthread_mutex_lock(&mine) ?: pthread_cond_wait(&condition, &mine))         \
    X(cond_timedwait,                                                                       \
      pthread_mutex_lock(&mine) ?: pthread_cond_timedwait(&condition, &mine, &far))         \
    X(barrier_wait, pthread_barrier_wait(&barrier))                                         \
    X(sem_wait, sem_wait(&semaphore))                                                       \
    X(syscall, syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, NULL))                          \
    X(flock, flock(lock_file, LOCK_EX))                                                     \
    X(read, read(empty[0], buffer, 1))                                                      \
    X(write, write(full[1], buffer, sizeof(buffer)))                                        \
    X(fgets, !fgets(buffer, 9, fdopen(empty[0], "r")))                                      \
    X(recv, recv(sockets[0], buffer, 1, 0))                                                 \
    X(accept, accept(listener, NULL, NULL))                                                 \
    X(epoll_wait, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1))            \
    X(poll, poll(&(struct pollfd){empty[0], POLLIN, 0}, 1, -1))                             \
    X(select, select(0, NULL, NULL, NULL, NULL))                                            \
    X(sleep, sleep(1000))                                                                   \
    X(usleep, usleep(1000 * 1000 * 1000))                                                   \
    X(nanosleep, nanosleep(&(struct timespec){.tv_sec = 1000}, NULL))                       \
    X(pause, pause())                                                                       \
    X(sigwait, sigwait(&blocked, &(int){0}))                                                \
    X(waitpid, waitpid(start_child(), NULL, 0))                                             \
    X(join, pthread_join(main_thread, NULL))
// clang-format on

#define DEFINE(name, call)              \
    FRAME void *in_##name(void *unused) \
    {                                   \
        name_thread(#name);             \
        exit((call) && unused);         \
    }
WAITS(DEFINE)

static void prepare(void)
{
    clock_gettime(CLOCK_REALTIME, &far);
    far.tv_sec += 1000;
    main_thread = pthread_self();
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    pthread_mutex_lock(&taken);
    pthread_rwlock_rdlock(&being_read);
    pthread_rwlock_wrlock(&being_written);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    CHECK(!pipe(empty) && !pipe(full) && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) &&
          !listen(listener, 1));
    lock_file = open("lock", O_CREAT | O_RDWR, 0600);
    CHECK(!flock(open("lock", O_RDWR), LOCK_EX));
}

int main(int argc, char **argv)
{
#define ROW(name, call) {#name, in_##name},
    static const struct {
        const char *name;
        void *(*body)(void *);
    } waits[] = {WAITS(ROW)};
    bool is_alone = argc > 1 && strcmp(argv[1], "alone") == 0;
    prepare();
    // A thread that is alone has none to join.
    for (size_t i = 0; i < sizeof(waits) / sizeof(*waits) - is_alone; i++) {
        if (!is_alone)
            start_thread_with(waits[i].body, NULL);
        else if (!fork())
            waits[i].body(NULL);
        printf("%s ", waits[i].name);
    }
    printf("\n");
    fflush(stdout);
    wait_for_end_of_input();
}
