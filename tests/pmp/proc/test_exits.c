// When a process counts as having exited.
#include "pmp/proc/procfs.h"
#include "tests/support/unit.h"

#include <sys/wait.h>
#include <unistd.h>

TEST(a_zombie_has_exited)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    struct proc_stat stat;
    assert_int_equal(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_true(proc_read_stat(child, &stat) && proc_stat_has_exited(&stat));
    assert_int_equal(waitpid(child, NULL, 0), child);
}

// These are the states that its first thread shows meanwhile.
TEST(a_process_in_which_a_second_thread_calls_exec_has_not)
{
    const struct proc_stat seen[] = {{.state = 'Z', .thread_count = 2},
                                     {.state = 'Z', .thread_count = 0},
                                     {.state = 'X', .thread_count = 0}};
    for (size_t i = 0; i < ARRAY_LEN(seen); i++)
        assert_false(proc_stat_has_exited(&seen[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zombie_has_exited),
        cmocka_unit_test(a_process_in_which_a_second_thread_calls_exec_has_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
