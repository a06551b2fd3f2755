// On a CPU or queued, by two readings of schedstat; and the delay for a thread with short turns.
#include "collapse/base/clock.h"
#include "collapse/base/hash.h"
#include "pmp/sample/part_rule.h"
#include "pmp/sample/short_turns.h"
#include "tests/support/unit.h"

static const struct proc_schedstat first = {7 * NS_PER_S, 3 * NS_PER_S, 500};

static struct proc_schedstat after(int64_t ran_us, int64_t waited_us, int turns)
{
    return (struct proc_schedstat){first.run_ns + ran_us * NS_PER_US,
                                   first.wait_ns + waited_us * NS_PER_US,
                                   first.times_scheduled + turns};
}

static int percent_on_cpu(struct proc_schedstat second, bool has_stopped)
{
    int count = 0;
    for (uint64_t i = 0; i < 10000; i++)
        count += part_at_first_reading(first, second, has_stopped, hash_u64(i)) == PART_CPU;
    return (count + 50) / 100;
}

TEST(a_thread_that_moves_without_getting_a_cpu_had_one)
{
    assert_int_equal(percent_on_cpu(after(0, 0, 0), true), 100);
    assert_int_equal(percent_on_cpu(after(4000, 0, 0), false), 100);
    assert_int_equal(part_at_first_reading(first, first, false, 0), PART_UNKNOWN);
}

TEST(one_that_waits_for_a_cpu_only_to_stop_was_queued)
{
    assert_int_equal(percent_on_cpu(after(20, 150, 1), true), 0);
    assert_int_equal(part_at_first_reading(first, after(0, 0, 1), false, 0), PART_QUEUED);
}

TEST(one_that_is_faster_than_a_look_may_have_slept_meanwhile)
{
    assert_in_range(percent_on_cpu(after(20, 5, 1), true), 78, 82);
    assert_int_equal(part_before_leaving_cpu(first, first, true, 0), PART_CPU);
    assert_int_equal(part_before_leaving_cpu(first, after(9, 0, 0), false, 0), PART_CPU);
    assert_int_equal(part_before_leaving_cpu(first, first, false, 0), PART_QUEUED);
}

TEST(a_long_stretch_with_one_stack_is_shared_out_as_the_kernel_counts)
{
    assert_in_range(percent_on_cpu(after(3000, 9000, 1), true), 23, 27);
    assert_in_range(percent_on_cpu(after(9000, 1000, 3), false), 88, 92);
}

static int64_t longest_delay_us(struct proc_schedstat second)
{
    int64_t longest_ns = 0;
    for (uint64_t i = 0; i < 10000; i++) {
        int64_t ns = snapshot_delay_ns(first, second, 10 * NS_PER_MS, 10 * NS_PER_MS, hash_u64(i));
        longest_ns = ns > longest_ns ? ns : longest_ns;
    }
    return (longest_ns + NS_PER_US / 2) / NS_PER_US;
}

TEST(a_snapshot_is_put_off_only_for_short_turns_that_follow_soon)
{
    assert_int_equal(longest_delay_us(after(5000, 0, 500)), 1000);
    assert_int_equal(longest_delay_us(after(250, 0, 25)), 2 * 2 * 10);
    assert_int_equal(longest_delay_us(after(90, 0, 9)), 0);
    assert_int_equal(longest_delay_us(after(9000, 0, 20)), 0);
    assert_int_equal(longest_delay_us(first), 0);
    assert_int_equal(longest_delay_us(after(400000, 0, 4000)), 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_moves_without_getting_a_cpu_had_one),
        cmocka_unit_test(one_that_waits_for_a_cpu_only_to_stop_was_queued),
        cmocka_unit_test(one_that_is_faster_than_a_look_may_have_slept_meanwhile),
        cmocka_unit_test(a_long_stretch_with_one_stack_is_shared_out_as_the_kernel_counts),
        cmocka_unit_test(a_snapshot_is_put_off_only_for_short_turns_that_follow_soon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
