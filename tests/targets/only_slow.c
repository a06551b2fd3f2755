// Healthy programs that look deadlocked. Usage: only_slow SCENE
//
// Each scene waits until its input ends, or until a signal that it expects, and then exits with 0.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t private_gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *gate = &private_gate;

static void *take(void *unused)
{
    CHECK(pthread_mutex_lock(gate) == 0);
    return unused;
}

static void *release_at_end_of_input(void *unused)
{
    wait_for_end_of_input();
    CHECK(pthread_mutex_unlock(gate) == 0);
    return unused;
}

static void *hold_until_end_of_input(void *unused)
{
    take(NULL);
    return release_at_end_of_input(unused);
}

static void await_child(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int open_file(void)
{
    int fd = open("file", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, 4096) == 0);
    return fd;
}

static void *map_file(int fd)
{
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static void make_shared_gate(int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, robustness);
    gate = map_file(open_file());
    CHECK(pthread_mutex_init(gate, &attributes) == 0);
}

// The child's main thread holds the mutex, which still names the parent.
static void held_across_fork(void)
{
    take(NULL);
    pid_t child = fork();
    if (child)
        return await_child(child);
    pthread_t waiter = start_thread_with(take, NULL);
    release_at_end_of_input(NULL);
    pthread_join(waiter, NULL);
}

static void unlocked_by_thread(void)
{
    take(NULL);
    start_thread_with(release_at_end_of_input, NULL);
    take(NULL);
}

static void taker_has_exited(void)
{
    pthread_join(start_thread_with(take, NULL), NULL);
    start_thread_with(release_at_end_of_input, NULL);
    take(NULL);
}

static void unlocked_by_process(void)
{
    make_shared_gate(PTHREAD_MUTEX_STALLED);
    take(NULL);
    if (fork())
        take(NULL);
    else
        release_at_end_of_input(NULL);
}

// As if the taker had exited, and its id had gone to the parent, which does not map the mutex.
static void reused_id(void)
{
    pid_t child = fork();
    if (child)
        return await_child(child);
    make_shared_gate(PTHREAD_MUTEX_STALLED);
    take(NULL);
    gate->__data.__owner = getppid();
    start_thread_with(release_at_end_of_input, NULL);
    take(NULL);
}

// This scene and the next are each run as pid 1 of a namespace.
static void hold_in_file(void)
{
    make_shared_gate(PTHREAD_MUTEX_ROBUST);
    hold_until_end_of_input(NULL);
}

static void take_in_file(void)
{
    gate = map_file(open_file());
    take(NULL);
}

static int take_and_exit(void *unused)
{
    return take(unused) != NULL;
}

// The child runs in its parent's memory, as that of posix_spawn does.
static void vfork_child(void)
{
    static char stack[64 << 10] __attribute__((aligned(16)));
    start_thread_with(hold_until_end_of_input, NULL);
    while (pthread_mutex_trylock(gate) == 0)
        pthread_mutex_unlock(gate);
    await_child(
        clone(take_and_exit, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
}

// Leaves the file locked by one descriptor, and returns that.
static int lock_file(void)
{
    int fd = open_file();
    CHECK(flock(fd, LOCK_EX) == 0);
    return fd;
}

static void *unlock_file_at_end_of_input(void *fd)
{
    wait_for_end_of_input();
    CHECK(flock(*(int *)fd, LOCK_UN) == 0);
    return NULL;
}

static void descriptor_in_child(void)
{
    int fd = lock_file();
    if (fork())
        lock_file();
    else
        unlock_file_at_end_of_input(&fd);
}

static void descriptor_in_thread(void)
{
    static int fd;
    fd = lock_file();
    start_thread_with(unlock_file_at_end_of_input, &fd);
    lock_file();
}

static void ignore(int number)
{
    (void)number;
}

// The wait has a timeout, made of a timer that sends SIGUSR1.
static void lock_with_timer(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1000}, NULL) == 0);
    lock_file();
    CHECK(flock(open_file(), LOCK_EX) < 0 && errno == EINTR);
}

static void lock_until_sigchld(void)
{
    CHECK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    if (!fork())
        return wait_for_end_of_input();
    lock_file();
    CHECK(flock(open_file(), LOCK_EX) < 0 && errno == EINTR);
}

static int lock_range(short type)
{
    int fd = open_file();
    CHECK(fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = type}) == 0);
    return fd;
}

// The waiter's own read lock shows under a second descriptor. The one in its way shows under none,
// since the child keeps that file open by a mapping alone.
static void upgraded_lock(void)
{
    int others = lock_range(F_RDLCK);
    void *mapping = map_file(others);
    close(others);
    if (!fork())
        return wait_for_end_of_input();
    munmap(mapping, 4096);
    int own = lock_range(F_RDLCK);
    CHECK(dup(own) >= 0);
    CHECK(fcntl(own, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
}

static volatile sig_atomic_t is_told_to_end;

static void tell_to_end(int number)
{
    is_told_to_end = number;
}

// In this scene and the next, a call that never waits is made over and over.
static void polls_lock(void)
{
    signal(SIGUSR1, tell_to_end);
    lock_file();
    for (int fd = open_file(); !is_told_to_end;)
        CHECK(flock(fd, LOCK_EX | LOCK_NB) < 0);
}

static void polls_child(void)
{
    signal(SIGUSR1, tell_to_end);
    int fd = lock_file();
    pid_t child = fork();
    if (!child) {
        close(fd);
        lock_file();
        return;
    }
    while (!is_told_to_end)
        CHECK(waitpid(child, NULL, WNOHANG) == 0);
    close(fd);
    await_child(child);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"held_across_fork", held_across_fork},
        {"unlocked_by_thread", unlocked_by_thread},
        {"taker_has_exited", taker_has_exited},
        {"unlocked_by_process", unlocked_by_process},
        {"reused_id", reused_id},
        {"hold_in_file", hold_in_file},
        {"take_in_file", take_in_file},
        {"vfork_child", vfork_child},
        {"descriptor_in_child", descriptor_in_child},
        {"lock_with_timer", lock_with_timer},
        {"descriptor_in_thread", descriptor_in_thread},
        {"lock_until_sigchld", lock_until_sigchld},
        {"upgraded_lock", upgraded_lock},
        {"polls_lock", polls_lock},
        {"polls_child", polls_child},
    };
    CHECK(argc == 2);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            announce_ready();
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
