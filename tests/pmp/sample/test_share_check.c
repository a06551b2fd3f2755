#include "collapse/base/clock.h"
#include "pmp/sample/share_check.h"
#include "tests/support/unit.h"

static const int64_t interval_ns = 10 * NS_PER_MS;

struct thread_life {
    int ticks, percent_sampled, percent_counted, turns_per_tick;
    int percent_held, intervals_per_tick, exec_at_tick, percent_queued;
};

static bool is_told(struct thread_life life, struct running_shares *shares)
{
    struct share_check check = {0};
    int64_t step_ns = interval_ns * (life.intervals_per_tick ?: 1);
    for (int tick = 0; tick <= life.ticks; tick++) {
        uint64_t runnable_ns = tick * step_ns * life.percent_counted / 100;
        struct proc_schedstat schedstat = {runnable_ns / 2, runnable_ns / 2,
                                           (uint64_t)tick * life.turns_per_tick};
        bool has_execed = life.exec_at_tick && tick >= life.exec_at_tick;
        schedstat.run_ns += has_execed ? 10 * NS_PER_S : 0;
        struct share_point now = {tick, NS_PER_S + tick * step_ns, schedstat, has_execed};
        share_check_note_look(&check, now, tick % 100 < life.percent_sampled);
        if (tick % 100 < life.percent_queued)
            share_check_note_queued(&check);
        share_check_note_hold(&check, step_ns * life.percent_held / 100);
    }
    return share_check_fails(&check, interval_ns, shares);
}

TEST(a_difference_beyond_chance_is_told_either_way)
{
    struct running_shares shares;
    assert_true(is_told((struct thread_life){3000, 21, 68, .turns_per_tick = 100}, &shares));
    assert_float_equal(shares.sampled, 0.21, 1e-6);
    assert_float_equal(shares.counted, 0.68, 1e-6);
    assert_true(is_told((struct thread_life){3000, 10, 4, .turns_per_tick = 100}, &shares));
}

TEST(too_much_time_in_the_queue_is_told_where_running_is_right)
{
    struct running_shares shares;
    struct thread_life life = {3000, 60, 60, .turns_per_tick = 100, .percent_queued = 50};
    assert_true(is_told(life, &shares) && shares.are_of_queue);
    assert_float_equal(shares.sampled, 0.5, 1e-6);
    assert_float_equal(shares.counted, 0.3, 1e-6);
    life.percent_queued = 33;
    assert_false(is_told(life, &shares));
}

TEST(one_that_has_another_explanation_is_not)
{
    static const struct thread_life lives[] = {
        {3000, 72, 68, .turns_per_tick = 100},
        {3000, 20, 20, .turns_per_tick = 100, .exec_at_tick = 1000},
        {100, 85, 68, .turns_per_tick = 100},
        {300, 21, 68, .turns_per_tick = 1},
        {3000, 100, 85, .turns_per_tick = 1, .percent_held = 15},
        {3000, 21, 68, .turns_per_tick = 100, .intervals_per_tick = 2},
    };
    struct running_shares shares;
    for (size_t i = 0; i < ARRAY_LEN(lives); i++)
        assert_false(is_told(lives[i], &shares));
}

TEST(stops_in_calls_are_told_if_time_in_the_kernel_does_not_explain_them)
{
    static const struct {
        uint64_t stops, percent_in_calls, percent_system;
        bool is_told;
    } cases[] = {{60, 80, 2, true},     {3000, 20, 5, true},  {3000, 9, 5, false},
                 {3000, 80, 80, false}, {3000, 5, 60, false}, {5, 80, 0, false},
                 {1, 100, 0, false},    {0, 0, 0, false}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct share_check check = {0};
        for (uint64_t stop = 0; stop < cases[i].stops; stop++) {
            uint64_t system = stop * cases[i].percent_system / 100;
            share_check_note_landing(&check,
                                     100 * stop < cases[i].percent_in_calls * cases[i].stops,
                                     (struct proc_cpu_time){7000 + stop - system, 9000 + system});
        }
        struct running_shares shares;
        assert_int_equal(share_check_favours_calls(&check, &shares), cases[i].is_told);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_difference_beyond_chance_is_told_either_way),
        cmocka_unit_test(too_much_time_in_the_queue_is_told_where_running_is_right),
        cmocka_unit_test(one_that_has_another_explanation_is_not),
        cmocka_unit_test(stops_in_calls_are_told_if_time_in_the_kernel_does_not_explain_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
