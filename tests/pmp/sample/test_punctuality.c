// Real-time priority ends for a thread that stays awake, whatever it does.
#include "collapse/base/clock.h"
#include "pmp/sample/punctuality.h"
#include "tests/support/unit.h"

#include <sched.h>
#include <unistd.h>

// One CPU counts as a crowded machine.
static void begin_in_real_time(struct punctuality *punctuality)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
    punctuality_init(punctuality);
    if (!punctuality->may_outrank) {
        punctuality_deinit(punctuality);
        skip();
    }
}

// Whether it lost the priority before it had had a CPU for that long.
static bool spin_until_ordinary(int64_t longest_ns)
{
    int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + longest_ns;
    while (sched_getscheduler(0) == SCHED_FIFO)
        if (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > end_ns)
            return false;
    return true;
}

// The guard counts by the clock, so a host that pauses this machine can make it act at any moment.
static bool is_real_time_after_sleep(struct punctuality *punctuality)
{
    enum { TRIES = 20, SLEEP_US = 2 * GUARDED_LONGEST_MS * 1000 };
    for (int i = 0; i < TRIES; i++) {
        punctuality_review(punctuality);
        punctuality_note_sleep(punctuality);
        usleep(SLEEP_US);
        punctuality_note_waking(punctuality);
        if (sched_getscheduler(0) == SCHED_FIFO)
            return true;
    }
    return false;
}

TEST(the_priority_is_lost_awake_regained_and_kept_asleep)
{
    static struct punctuality punctuality;
    begin_in_real_time(&punctuality);
    for (int round = 0; round < 2; round++) {
        assert_true(spin_until_ordinary(500 * NS_PER_MS));
        assert_true(is_real_time_after_sleep(&punctuality));
    }
    punctuality_deinit(&punctuality);
    assert_int_equal(sched_getscheduler(0), SCHED_OTHER);
}

TEST(overruns_at_real_time_priority_are_kept_to_a_small_share)
{
    static struct punctuality punctuality;
    begin_in_real_time(&punctuality);
    int overruns = 0;
    int64_t start_ns = clock_now_ns();
    for (; punctuality.outranks && overruns < 50; overruns++) {
        assert_true(spin_until_ordinary(500 * NS_PER_MS));
        punctuality_review(&punctuality);
    }
    assert_in_range(overruns, 2, 10 + (clock_now_ns() - start_ns) / NS_PER_S);
    assert_int_equal(sched_getscheduler(0), SCHED_OTHER);
    sleep(1);
    assert_true(is_real_time_after_sleep(&punctuality));
    punctuality_deinit(&punctuality);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_priority_is_lost_awake_regained_and_kept_asleep),
        cmocka_unit_test(overruns_at_real_time_priority_are_kept_to_a_small_share)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
