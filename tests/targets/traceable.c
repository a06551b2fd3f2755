// traceable COMMAND...: becomes the command, which Yama then lets any process of its user trace.
#include "tests/targets/target.h"

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    // A kernel without Yama does not know the request.
    CHECK(prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0) == 0 || errno == EINVAL);
    CHECK(execvp(argv[1], argv + 1) == 0);
}
