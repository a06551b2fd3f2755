// A thread's stat file.
#include "pmp/proc/procfs.h"
#include "tests/support/unit.h"

#include <sys/personality.h>

// That personality makes uname give a release of 2.6.
TEST(the_flag_of_an_io_worker_means_a_virtual_cpu_on_old_kernels)
{
    struct proc_stat stat;
    int before = personality(UNAME26);
    if (before < 0)
        skip();
    assert_true(proc_parse_stat("7 (CPU 0/KVM) R 1 7 7 0 -1 16 0 0", &stat));
    personality(before);
    assert_false(stat.is_io_worker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_of_an_io_worker_means_a_virtual_cpu_on_old_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
