// Spins. On SIGUSR1 it starts a child that will end without a signal, as a leak checker does.
#include "tests/targets/target.h"

#include <signal.h>
#include <sys/syscall.h>

static void start_helper(int number)
{
    (void)number;
    if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0)
        for (;;)
            pause();
}

int main(void)
{
    signal(SIGUSR1, start_helper);
    announce_ready();
    for (;;)
        spin_ns(1000 * 1000);
}
