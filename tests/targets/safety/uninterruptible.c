// uninterruptible [MILLISECONDS]: a thread works and then waits in D state for a vfork child, over
// and over. The child lives that long; with 0, until the input ends.
#include "tests/targets/target.h"

#include <poll.h>
#include <sys/wait.h>

FRAME void wait_for_child(int timeout_ms)
{
    // NOLINTBEGIN(clang-analyzer-unix.Vfork): a child that lingers is the point.
    pid_t child = vfork();
    if (child == 0)
        _exit(poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, timeout_ms ? timeout_ms : -1));
    // NOLINTEND(clang-analyzer-unix.Vfork)
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == 1)
        _exit(0);
}

int main(int argc, char **argv)
{
    announce_ready();
    for (;;) {
        spin_ns(50 * 1000);
        wait_for_child((int)argument_or(argc, argv, 1, 5));
    }
}
