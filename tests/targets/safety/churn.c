// Starts and joins short threads, and forks and vforks short children, until its input ends.
// Every child's exit status must arrive.
#include "tests/targets/target.h"

#include <spawn.h>
#include <sys/wait.h>

FRAME void *short_thread(void *result)
{
    spin_ns(100 * 1000);
    return result;
}

FRAME void *make_threads(void *unused)
{
    for (;;) {
        void *result;
        CHECK(pthread_join(start_thread_with(short_thread, &result), &result) == 0);
        CHECK(result == &result);
    }
    return unused;
}

FRAME void expect_exit(pid_t child, int code)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, WUNTRACED) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}

FRAME void *make_children(void *unused)
{
    for (int round = 0;; round++) {
        pid_t child = fork();
        if (child == 0) {
            spin_ns(200 * 1000);
            _exit(round % 100);
        }
        expect_exit(child, round % 100);
        CHECK(posix_spawnp(&child, "false", NULL, NULL, (char *[]){"false", NULL}, environ) == 0);
        expect_exit(child, 1);
    }
    return unused;
}

int main(void)
{
    start_thread_with(make_threads, NULL);
    start_thread_with(make_children, NULL);
    announce_ready();
    wait_for_end_of_input();
    _exit(0);
}
