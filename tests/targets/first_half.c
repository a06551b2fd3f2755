// first_half COMMAND...: spins until it has been sampled, and then executes the command.
#include "tests/targets/sampled.h"

FRAME void before_exec(void)
{
    spin_until_sampled();
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    before_exec();
    return execv(argv[1], argv + 1);
}
