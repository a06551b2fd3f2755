// Spins. On SIGUSR1 it starts a child that will end without a signal, as a leak checker does.
#include "tests/targets/target.h"

#include <signal.h>
#include <sys/syscall.h>

static volatile sig_atomic_t is_told;

static void tell(int number)
{
    is_told = number;
}

int main(void)
{
    signal(SIGUSR1, tell);
    announce_ready();
    while (!is_told)
        continue;
    if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0)
        pause();
    for (;;)
        spin_ns(1000 * 1000);
}
