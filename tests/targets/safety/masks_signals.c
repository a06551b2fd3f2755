// Below a frame that is larger than a snapshot, it works, blocks every signal, works, and takes
// those that have come, again and again. Its arguments are for how many microseconds it works each
// time, and how much longer it works with signals blocked in every 64th round. With a
// fourth, it keeps them blocked once it has taken one, says so, and only waits briefly. At the end
// of its input it prints how many signals there were.
#include "tests/targets/target.h"

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>

FRAME long doze(void)
{
    announce_ready();
    int events = epoll_create1(0);
    epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    while (epoll_wait(events, &(struct epoll_event){0}, 1, 10) <= 0) {
    }
    return 0;
}

FRAME long wide(long open_us, long blocked_us, long rare_us, bool stays_blocked)
{
    volatile char bytes[100 << 10];
    long taken = 0;
    sigset_t all;
    sigfillset(&all);
    for (bytes[0] = 0; poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, 0) == 0; bytes[0]++) {
        spin_ns(open_us * 1000);
        sigprocmask(SIG_BLOCK, &all, NULL);
        spin_ns((blocked_us + (bytes[0] % 64 ? 0 : rare_us)) * 1000);
        taken += sigtimedwait(&all, NULL, &(struct timespec){0}) > 0;
        if (taken && stays_blocked)
            return taken + doze();
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
    return taken;
}

int main(int count, char **arguments)
{
    if (count < 4)
        return 2;
    announce_ready();
    printf("%ld\n", wide(atol(arguments[1]), atol(arguments[2]), atol(arguments[3]), count > 4));
    return 0;
}
