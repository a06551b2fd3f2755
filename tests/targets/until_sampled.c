// Spins until it has been sampled a number of times, and exits.
#include "tests/targets/sampled.h"

FRAME void work(void)
{
    spin_until_sampled();
}

int main(void)
{
    work();
    return 0;
}
