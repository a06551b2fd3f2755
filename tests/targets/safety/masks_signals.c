// Below a frame that is larger than a snapshot, it works, blocks every signal, works, and takes
// those that have come, again and again. Its arguments are for how many microseconds it works each
// time, and how much longer it works with signals blocked in every 64th round. At the end of its
// input it prints how many signals there were.
#include "tests/targets/target.h"

#include <poll.h>
#include <signal.h>

FRAME long wide(long open_us, long blocked_us, long rare_us)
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
        sigprocmask(SIG_UNBLOCK, &all, NULL);
    }
    return taken;
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    announce_ready();
    printf("%ld\n", wide(atol(arguments[1]), atol(arguments[2]), atol(arguments[3])));
    return 0;
}
