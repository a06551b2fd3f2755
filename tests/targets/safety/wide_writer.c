// Computes and writes by turns, below a frame that is larger than a snapshot. A thread at the other
// end of the pipe reads. No write may be short.
#include "tests/targets/target.h"

#include <poll.h>

enum { SIZE = 100 << 10 };
static int ends[2];

FRAME void *drain(void *unused)
{
    static char bytes[SIZE];
    name_thread("drain");
    while (read(ends[0], bytes, sizeof(bytes)) > 0) {
    }
    return unused;
}

FRAME void compute(void)
{
    spin_ns(100L * 1000);
}

FRAME void wide(void)
{
    char bytes[SIZE] = "";
    for (struct pollfd input = {STDIN_FILENO, 0, 0}; poll(&input, 1, 0) == 0;) {
        compute();
        CHECK(write(ends[1], bytes, sizeof(bytes)) == sizeof(bytes));
    }
}

int main(void)
{
    CHECK(pipe(ends) == 0);
    start_thread_with(drain, NULL);
    announce_ready();
    wide();
    _exit(0);
}
