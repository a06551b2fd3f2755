// Waits in epoll_wait until its input ends, and then calls it from the same place without waiting.
#include "tests/targets/target.h"

#include <sys/epoll.h>

int main(void)
{
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    announce_ready();
    for (volatile int timeout_ms = -1;; timeout_ms = 0)
        CHECK(epoll_wait(poller, &event, 1, timeout_ms) >= 0);
}
