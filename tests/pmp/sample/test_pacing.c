// How often a thread is stopped or interrupted: the rest after a hold, the time for a transfer that
// was started over, and the streak that earns a steady timer.
#include "collapse/base/clock.h"
#include "collapse/base/hash.h"
#include "pmp/sample/busy_streak.h"
#include "pmp/sample/rest.h"
#include "pmp/sample/restarted_transfer.h"
#include "tests/support/unit.h"

#include <stdlib.h>

static const int64_t start_ns = 100 * NS_PER_S;

TEST(a_thread_is_held_for_under_a_fifth_of_the_time_however_long_each_hold)
{
    for (int64_t hold_ns = 10 * NS_PER_US; hold_ns < 50 * NS_PER_MS; hold_ns *= 3) {
        struct hold_budget budget = {0};
        int64_t now_ns = start_ns, held_ns = 0;
        while (now_ns < start_ns + NS_PER_S) {
            int64_t until_ns = rest_after_hold(&budget, now_ns, now_ns + hold_ns);
            held_ns += hold_ns;
            now_ns = until_ns > now_ns + hold_ns ? until_ns : now_ns + hold_ns;
        }
        assert_in_range(100 * held_ns / (now_ns - start_ns), 16, 17);
    }
}

TEST(one_slow_hold_costs_no_tick)
{
    struct hold_budget budget = {0};
    int64_t released_ns = start_ns + 2 * NS_PER_MS;
    assert_true(rest_after_hold(&budget, start_ns, released_ns) <= released_ns);
}

// Returns how many calls finish in that time, when each tick that does not spare starts one over.
static int calls_finished(struct restarted_transfer *transfer, int64_t *now_ns, int64_t call_ns,
                          int64_t duration_ns)
{
    enum { SIZE = 1 << 30 };
    int finished = 0;
    int64_t progress_ns = 0;
    for (int64_t end_ns = *now_ns + duration_ns, step_ns; *now_ns < end_ns; *now_ns += step_ns) {
        if (progress_ns && !restarted_transfer_spares(transfer, *now_ns)) {
            restarted_transfer_note_stop(transfer, (double)progress_ns / (double)call_ns * SIZE + 1,
                                         SIZE, *now_ns);
            progress_ns = 0;
        }
        step_ns = (int64_t)(hash_u64(*now_ns) % (2 * NS_PER_MS)) + 1;
        finished += (int)((progress_ns + step_ns) / call_ns);
        progress_ns = (progress_ns + step_ns) % call_ns;
    }
    return finished;
}

TEST(calls_of_any_length_keep_most_of_their_pace)
{
    for (int64_t call_ns = 100 * NS_PER_US; call_ns < 5 * NS_PER_S; call_ns *= 3) {
        struct restarted_transfer transfer = {0};
        int64_t now_ns = start_ns;
        assert_in_range(calls_finished(&transfer, &now_ns, call_ns, 100 * call_ns), 65, 120);
    }
}

TEST(a_call_that_has_slowed_still_finishes)
{
    struct restarted_transfer transfer = {0};
    int64_t now_ns = start_ns;
    calls_finished(&transfer, &now_ns, NS_PER_MS, NS_PER_S);
    assert_in_range(calls_finished(&transfer, &now_ns, NS_PER_S, 20 * NS_PER_S), 10, 20);
}

// Returns on how many of 100 ticks the streak is found long enough.
static int streaks(int64_t interval_ns, double cpu_share, unsigned sleeps_every)
{
    struct busy_streak streak = {0};
    int found = 0;
    for (int64_t tick = 1; tick <= 100; tick++)
        if (tick % sleeps_every)
            found += busy_streak_grows(&streak, tick, start_ns + tick * interval_ns,
                                       (uint64_t)(cpu_share * (double)(tick * interval_ns)));
    return found;
}

TEST(only_a_thread_that_stays_on_a_cpu_has_a_streak)
{
    assert_int_equal(streaks(10 * NS_PER_MS, 1, 1000), 6);
    assert_int_equal(streaks(NS_PER_MS, 1, 1000), 1);
    assert_int_equal(streaks(10 * NS_PER_MS, 0.5, 1000), 0);
    assert_int_equal(streaks(10 * NS_PER_MS, 0.95, 10), 0);
}

TEST(a_steady_period_is_near_the_interval_and_never_on_it)
{
    for (uint64_t i = 0; i < 1000; i++)
        assert_in_range(labs(busy_streak_period_ns(NS_PER_MS, hash_u64(i)) - NS_PER_MS), 50000,
                        250000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_held_for_under_a_fifth_of_the_time_however_long_each_hold),
        cmocka_unit_test(one_slow_hold_costs_no_tick),
        cmocka_unit_test(calls_of_any_length_keep_most_of_their_pace),
        cmocka_unit_test(a_call_that_has_slowed_still_finishes),
        cmocka_unit_test(only_a_thread_that_stays_on_a_cpu_has_a_streak),
        cmocka_unit_test(a_steady_period_is_near_the_interval_and_never_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
