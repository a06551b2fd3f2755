#include "pmp/record/ticker.h"
#include "tests/support/unit.h"

TEST(ticks_fall_evenly_inside_their_periods)
{
    enum { TICKS = 100000, PARTS = 10, INTERVAL = 10101010 };
    int in_part[PARTS] = {0};
    struct ticker ticker;
    ticker_init(&ticker, INTERVAL, false);
    for (int64_t i = 0; i < TICKS; i++, ticker_advance(&ticker)) {
        assert_in_range(ticker.due_ns, i * INTERVAL, (i + 1) * INTERVAL - 1);
        in_part[ticker.due_ns % INTERVAL * PARTS / INTERVAL]++;
    }
    // Six standard errors.
    for (int i = 0; i < PARTS; i++)
        assert_in_range(in_part[i], 10000 - 570, 10000 + 570);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_fall_evenly_inside_their_periods),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
