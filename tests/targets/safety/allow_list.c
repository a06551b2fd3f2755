// An event loop under a seccomp filter that allows only the calls that it makes, and so not
// restart_syscall. One more thread waits for good below a frame of variable size, which only a stop
// could get past. Every timeout must fire. With FREE defined, it installs no filter. With DAEMON
// it goes on in an orphan, and prints that one's pid.
#include "tests/targets/target.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <sys/syscall.h>

#define ALLOW(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void confine_thread(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_poll
        ALLOW(poll),
#else
        ALLOW(ppoll),
#endif
        ALLOW(futex),
        ALLOW(clock_nanosleep),
        ALLOW(clock_gettime),
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = {sizeof(filter) / sizeof(*filter), filter};
#ifdef FREE
    (void)program;
#else
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
#endif
}

static _Atomic int is_other_confined;

FRAME void *wait_for_good(void *size)
{
    volatile char *variable = __builtin_alloca((size_t)size);
    confine_thread();
    is_other_confined = 1;
    variable[0] = (char)poll(NULL, 0, -1);
    _exit(1);
}

int main(void)
{
#ifdef DAEMON
    if (fork())
        _exit(0);
#endif
    start_thread_with(wait_for_good, (void *)100);
    while (!is_other_confined)
        usleep(100);
    char pid[16];
    int size = snprintf(pid, sizeof(pid), "%d\n", getpid());
    confine_thread();
    announce_ready();
#ifdef DAEMON
    CHECK(write(STDOUT_FILENO, pid, size) == size);
#else
    (void)size;
#endif
    const struct timespec moment = {0, 200L * 1000};
    for (struct pollfd input = {STDIN_FILENO, 0, 0}; !input.revents;) {
        int64_t start_ns = now_ns();
        spin_ns(20L * 1000);
        CHECK(poll(&input, 1, 1) >= 0);
        spin_ns(20L * 1000);
        CHECK(nanosleep(&moment, NULL) == 0);
        spin_ns(20L * 1000);
        CHECK(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &moment) < 0 &&
              errno == ETIMEDOUT);
        CHECK(now_ns() - start_ns < 900L * 1000 * 1000);
    }
    _exit(0);
}
