// forking_server WAIT: the main thread starts short children and leaves SIGCHLD at its default,
// while another thread waits. In epoll_wait it must never see EINTR, and in poll a filter kills it
// for restart_syscall.
#include "tests/targets/filter.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>

FRAME void *event_loop(void *wait)
{
    if (strcmp(wait, "poll") == 0) {
        forbid_call(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
        CHECK(poll(NULL, 0, -1) >= 0);
    }
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) >= 0);
    return NULL;
}

// From 2.41 glibc's fork blocks signals, and an exit meanwhile wakes the other thread without pmp.
FRAME void run_child(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        spin_ns(300L * 1000);
        _exit(0);
    }
    spin_ns(1000L * 1000);
    CHECK(waitpid(child, NULL, 0) == child);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    start_thread_with(event_loop, argv[1]);
    run_child();
    announce_ready();
    for (struct pollfd input = {STDIN_FILENO, 0, 0}; poll(&input, 1, 1) == 0;)
        run_child();
    _exit(0);
}
