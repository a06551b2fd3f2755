// Spins on a shallow stack until its input ends, and from then on below a frame of 40 KiB, most
// of which it never touches.
#include "tests/targets/target.h"

#include <poll.h>

FRAME void deep(void)
{
    volatile char bytes[40 << 10];
    for (bytes[0] = 1; bytes[0];)
        spin_ns(1000L * 1000);
}

int main(void)
{
    announce_ready();
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        spin_ns(1000L * 1000);
    deep();
    return 0;
}
