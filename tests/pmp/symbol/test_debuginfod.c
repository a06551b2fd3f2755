#include "collapse/base/clock.h"
#include "pmp/symbol/debuginfod.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static int64_t limit_s(const char *setting)
{
    // Nothing is fetched.
    setenv("DEBUGINFOD_URLS", "file:///nonexistent", true);
    setenv("DEBUGINFOD_MAXTIME", setting, true);
    return debuginfod_time_limit_ns() / NS_PER_S;
}

TEST(zero_is_no_limit)
{
    const int64_t century_s = INT64_C(100) * 365 * 86400;
    assert_true(limit_s("0") > century_s);
    assert_true(debuginfod_time_limit_ns() < INT64_MAX - clock_now_ns());
}

TEST(a_number_is_seconds_and_anything_else_is_the_default)
{
    assert_int_equal(limit_s("7"), 7);
    static const char *const others[] = {"", "soon", "-1", "0.5"};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        assert_int_equal(limit_s(others[i]), 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zero_is_no_limit),
        cmocka_unit_test(a_number_is_seconds_and_anything_else_is_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
