// Below a frame that is larger than a snapshot, it blocks every signal, works, and takes those that
// have come, again and again. At the end of its input it prints how many there were.
#include "tests/targets/target.h"

#include <poll.h>
#include <signal.h>

FRAME long wide(void)
{
    volatile char bytes[100 << 10];
    long taken = 0;
    sigset_t all;
    sigfillset(&all);
    for (bytes[0] = 0; poll(&(struct pollfd){STDIN_FILENO, 0, 0}, 1, 0) == 0;) {
        spin_ns(200L * 1000);
        sigprocmask(SIG_BLOCK, &all, NULL);
        spin_ns(60L * 1000);
        taken += sigtimedwait(&all, NULL, &(struct timespec){0}) > 0;
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
    return taken + bytes[0];
}

int main(void)
{
    announce_ready();
    printf("%ld\n", wide());
    return 0;
}
