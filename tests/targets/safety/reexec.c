// reexec [TIMES]: executes itself again and again, in turn from the main thread and from a second
// one, beside a busy thread. It exits 0 once its input has ended and it has done so TIMES times.
#include "tests/targets/target.h"

#include <poll.h>

static char *program, times_left[24];

FRAME void *spin(void *unused)
{
    for (;;)
        spin_ns(1000 * 1000);
    return unused;
}

FRAME void *again(void *unused)
{
    execl(program, program, times_left, "again", NULL);
    CHECK(!"exec failed");
    return unused;
}

int main(int argc, char **argv)
{
    long times = argument_or(argc, argv, 1, 0);
    if (argc < 3)
        announce_ready();
    if (times <= 0 && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 1)
        return 0;
    program = argv[0];
    snprintf(times_left, sizeof(times_left), "%ld", times - 1);
    start_thread_with(spin, NULL);
    if (times % 2)
        again(NULL);
    start_thread_with(again, NULL);
    spin(NULL);
}
