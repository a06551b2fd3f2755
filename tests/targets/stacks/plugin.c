// A library with one function, named by -DWORK=, that spins and then sleeps.
#include "tests/targets/target.h"

#ifndef WORK
#define WORK work
#endif

void WORK(void);
void plugin_run(void);

__attribute__((noinline)) void WORK(void)
{
    spin_ns(8 * 1000 * 1000);
    usleep(8 * 1000);
    __asm__ volatile("");
}

void plugin_run(void)
{
    WORK();
    __asm__ volatile("");
}
