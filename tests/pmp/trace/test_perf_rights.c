#include "pmp/trace/perf_rights.h"
#include "tests/support/unit.h"

TEST(kernels_that_a_single_shot_locks_up)
{
    assert_true(perf_rights_kernel_is_unsafe("6.17.0-8-generic"));
    assert_true(perf_rights_kernel_is_unsafe("6.16.12"));
    assert_false(perf_rights_kernel_is_unsafe("6.1.0-17-amd64"));
    assert_false(perf_rights_kernel_is_unsafe("6.18.2"));
    assert_false(perf_rights_kernel_is_unsafe("5.16.0"));
    assert_false(perf_rights_kernel_is_unsafe(""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_that_a_single_shot_locks_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
