// One call chain, for every way of building it: `chain run` spins and `chain block` reads.
#include "tests/targets/target.h"

#define INLINED __attribute__((always_inline)) static inline

static volatile unsigned long turns;

INLINED void chain_spin(void)
{
    for (;;)
        turns++;
}

FRAME void chain_leaf(int blocks)
{
    char byte;
    announce_ready();
    if (!blocks)
        chain_spin();
    turns += read(STDIN_FILENO, &byte, 1);
}

INLINED void chain_inlined(int blocks)
{
    chain_leaf(blocks);
    turns++;
}

FRAME void chain_middle(int blocks)
{
    chain_inlined(blocks);
    turns++;
}

FRAME void chain_outer(int blocks)
{
    chain_middle(blocks);
    turns++;
}

int main(int argc, char **argv)
{
    chain_outer(argc > 1 && strcmp(argv[1], "block") == 0);
    return 0;
}
