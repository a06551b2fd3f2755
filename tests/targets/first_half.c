// first_half COMMAND...: spins for a fifth of a second and then executes the command.
#include "tests/targets/target.h"

FRAME void before_exec(void)
{
    spin_ns(200 * 1000 * 1000);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    before_exec();
    return execv(argv[1], argv + 1);
}
