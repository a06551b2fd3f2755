#include "pmp/record/ticker.h"
#include "tests/support/unit.h"

enum { TICKS = 100000, PARTS = 10, INTERVAL = 10101010 };

static void check_times_of_taking(int64_t busy_ns)
{
    int in_part[PARTS] = {0};
    int64_t free_ns = 0;
    struct ticker ticker;
    ticker_init(&ticker, INTERVAL, false);
    for (int64_t i = 0; i < TICKS; i++, ticker_advance(&ticker)) {
        assert_in_range(ticker.due_ns, i * INTERVAL, (i + 1) * INTERVAL - 1);
        int64_t taken_ns = ticker.due_ns > free_ns ? ticker.due_ns : free_ns;
        in_part[taken_ns % INTERVAL * PARTS / INTERVAL]++;
        free_ns = taken_ns + busy_ns;
        ticker_note_busy(&ticker, busy_ns);
    }
    // Six standard errors.
    for (int i = 0; i < PARTS; i++)
        assert_in_range(in_part[i], 10000 - 570, 10000 + 570);
}

TEST(ticks_fall_evenly_inside_their_periods)
{
    check_times_of_taking(0);
}

TEST(ticks_that_take_long_are_taken_evenly_too)
{
    check_times_of_taking(INTERVAL / 4);
    check_times_of_taking(INTERVAL / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_fall_evenly_inside_their_periods),
        cmocka_unit_test(ticks_that_take_long_are_taken_evenly_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
