#include "pmp/sample/live_walks.h"
#include "tests/support/unit.h"

struct tally {
    int live, marked;
};

// Of 10,000 stacks, the first and every `period`th go beyond a copy.
static struct tally sample(int period)
{
    struct live_walks walks = {0};
    struct tally tally = {0};
    for (int i = 0; i < 10000; i++) {
        if (walks.left) {
            tally.live++;
            live_walks_note_walk(&walks, i % period == 0);
        } else if (i % period == 0) {
            tally.marked++;
            live_walks_note_short_copy(&walks);
        }
    }
    return tally;
}

TEST(one_short_copy_is_soon_forgotten)
{
    assert_in_range(sample(10000).live, 1, 50);
}

TEST(a_thread_that_needs_live_walks_now_and_then_loses_few_stacks)
{
    assert_int_equal(sample(1).marked, 1);
    assert_int_equal(sample(20).marked, 1);
    assert_in_range(sample(200).marked, 1, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_short_copy_is_soon_forgotten),
        cmocka_unit_test(a_thread_that_needs_live_walks_now_and_then_loses_few_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
