// stalls MODE [MILLISECONDS [PATH]]: serves small requests, and stalls once for each byte on stdin.
// It then prints how long that took, in nanoseconds.
#include "tests/targets/target.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { WORKERS = 8 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t *shared_lock;
static const char *mode, *path;
static int64_t stall_ns;

static int is_mode(const char *name)
{
    return strcmp(mode, name) == 0;
}

FRAME void flush_to_disk(void)
{
    struct timespec length = {stall_ns / 1000000000, stall_ns % 1000000000};
    CHECK(nanosleep(&length, NULL) == 0);
}

FRAME void rebuild_index(void)
{
    spin_ns(stall_ns);
}

static void take_lock(int fd, int is_writer)
{
    if (is_mode("rwlock"))
        (is_writer ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&index_lock);
    else if (is_mode("stdio"))
        flockfile(stderr);
    else if (is_mode("flock"))
        CHECK(flock(fd, LOCK_EX) == 0);
    else
        pthread_mutex_lock(shared_lock ?: &table_lock);
}

static void release_lock(int fd)
{
    if (is_mode("rwlock"))
        pthread_rwlock_unlock(&index_lock);
    else if (is_mode("stdio"))
        funlockfile(stderr);
    else if (is_mode("flock"))
        CHECK(flock(fd, LOCK_UN) == 0);
    else
        pthread_mutex_unlock(shared_lock ?: &table_lock);
}

static int open_lock_file(void)
{
    return path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
}

FRAME void look_up(int fd)
{
    take_lock(fd, 0);
    release_lock(fd);
}

FRAME void *serve(void *unused)
{
    name_thread("worker");
    for (int fd = open_lock_file();; usleep(4000))
        look_up(fd);
    return unused;
}

FRAME void checkpoint(int fd)
{
    take_lock(fd, 1);
    if (is_mode("busy-holder"))
        rebuild_index();
    else
        flush_to_disk();
    release_lock(fd);
}

// The parent is in D state until its child exits.
FRAME void spawn_helper(void)
{
    pid_t child = vfork(); // NOLINT
    if (child == 0) {
        flush_to_disk(); // NOLINT
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

FRAME void handle_slow_request(int fd)
{
    if (is_mode("blocked"))
        flush_to_disk();
    else if (is_mode("computing"))
        rebuild_index();
    else if (is_mode("disk"))
        spawn_helper();
    else
        checkpoint(fd);
}

FRAME void event_loop(void)
{
    int fd = open_lock_file();
    for (char byte;;) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 5) != 1)
            continue;
        if (read(STDIN_FILENO, &byte, 1) != 1)
            return;
        int64_t start_ns = now_ns();
        handle_slow_request(fd);
        dprintf(STDOUT_FILENO, "%lld\n", (long long)(now_ns() - start_ns));
    }
}

static void share_lock(void)
{
    shared_lock = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(shared_lock, &attributes) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    mode = argv[1];
    stall_ns = argument_or(argc, argv, 2, 1000) * 1000000;
    path = argc > 3 ? argv[3] : NULL;
    if (is_mode("shared"))
        share_lock();
    if (is_mode("shared") || is_mode("flock")) {
        if (fork() == 0)
            serve(NULL);
    } else if (!is_mode("blocked") && !is_mode("computing") && !is_mode("disk")) {
        for (int i = 0; i < WORKERS; i++)
            start_thread_with(serve, NULL);
    }
    announce_ready();
    event_loop();
    _exit(0);
}
