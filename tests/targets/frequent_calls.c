// Never waits, and makes a short system call after every 10 microseconds of work.
#include "tests/targets/target.h"

FRAME void work(void)
{
    spin_ns(10 * 1000);
}

int main(void)
{
    announce_ready();
    for (;; getppid())
        work();
}
