// reads_clock: spends its time in the vdso.
#include "tests/targets/target.h"

FRAME void read_clock(void)
{
    announce_ready();
    for (;;)
        now_ns();
}

int main(void)
{
    read_clock();
}
