// The children of a thread that has very many.
#include "pmp/sample/newborns.h"
#include "tests/support/unit.h"

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// Their ids do not fit a page.
enum { CHILDREN = 1200, STACK_SIZE = 16 << 10 };

__attribute__((no_sanitize("address"))) static int sleep_until_killed(void *unused)
{
    (void)unused;
    return (int)syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

TEST(the_youngest_of_many_is_seen)
{
    static _Alignas(16) char stacks[CHILDREN][STACK_SIZE];
    pid_t children[CHILDREN];
    for (int i = 0; i < CHILDREN; i++)
        children[i] = clone(sleep_until_killed, stacks[i] + STACK_SIZE,
                            CLONE_VM | (i == CHILDREN - 1 ? 0 : SIGCHLD), NULL);
    struct file_budget budget = {.spare = 10};
    struct threads_folder folder = {.fd = proc_open("/proc/self/task"), .budget = &budget};
    struct thread_files files;
    thread_files_init(&files, &folder, gettid());
    struct newborns newborns = {0};
    newborns_read(&newborns, &files, 0, 1);

    for (int i = 0; i < CHILDREN; i++)
        if (children[i] > 0 && kill(children[i], SIGKILL) == 0)
            waitpid(children[i], NULL, __WALL);
    thread_files_deinit(&files);
    close(folder.fd);
    assert_true(newborns.has_helper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_youngest_of_many_is_seen)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
