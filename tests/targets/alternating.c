// alternating WORK_US SLEEP_US: the main thread works and sleeps in turn.
// With SLEEP_US 0, it instead works and then waits while a second thread works, over pipes.
#include "tests/targets/target.h"

static int64_t work_ns;
static int there[2], back[2];

FRAME void work(void)
{
    spin_ns(work_ns);
}

FRAME void *partner(void *unused)
{
    name_thread("partner");
    for (char byte;;) {
        CHECK(read(there[0], &byte, 1) == 1);
        work();
        CHECK(write(back[1], &byte, 1) == 1);
    }
    return unused;
}

FRAME void rest(long sleep_us)
{
    char byte = 0;
    if (sleep_us)
        usleep(sleep_us);
    else
        CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

int main(int argc, char **argv)
{
    work_ns = argument_or(argc, argv, 1, 200) * 1000;
    long sleep_us = argument_or(argc, argv, 2, 800);
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    if (!sleep_us)
        start_thread_with(partner, NULL);
    announce_ready();
    for (;;) {
        work();
        rest(sleep_us);
    }
}
