#include "collapse/base/clock.h"
#include "pmp/record/histogram.h"
#include "tests/support/unit.h"

TEST(percentiles_are_within_two_percent)
{
    static struct histogram histogram;
    for (int64_t us = 1; us <= 10000; us++)
        histogram_add(&histogram, us * NS_PER_US);
    assert_float_equal(histogram_percentile_us(&histogram, 0.5), 5000, 100);
    assert_float_equal(histogram_percentile_us(&histogram, 0.99), 9900, 198);
    assert_float_equal(histogram_percentile_us(&histogram, 1), 10000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_two_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
