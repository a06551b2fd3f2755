// The main thread starts short children and leaves SIGCHLD at its default, while another thread
// waits in epoll_wait. That must never see EINTR.
#include "tests/targets/target.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>

FRAME void *event_loop(void *unused)
{
    CHECK(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1) >= 0);
    return unused;
}

int main(void)
{
    start_thread_with(event_loop, NULL);
    announce_ready();
    for (struct pollfd input = {STDIN_FILENO, 0, 0}; poll(&input, 1, 1) == 0;) {
        pid_t child = fork();
        if (child == 0) {
            spin_ns(300L * 1000);
            _exit(0);
        }
        spin_ns(1000L * 1000);
        CHECK(waitpid(child, NULL, 0) == child);
    }
    _exit(0);
}
