// When pmp watch tells a stall, on a simulated clock.
#include "pmp/watch/stall_news.h"
#include "tests/support/unit.h"

#include <sys/param.h>

struct telling {
    int at_s, start_s, end_s;
};

// Looks once a second at the last twelve, and returns how often the one stall was told.
static size_t watch(int start_s, int end_s, int last_s, struct telling *told)
{
    static const struct thread thread = {.key = {10, .pid = 10}};
    CLEANUP(stall_news_deinit) struct stall_news news = {0};
    size_t count = 0;
    for (int now_s = 1; now_s <= last_s; now_s++) {
        int origin_s = MAX(0, now_s - 12);
        CLEANUP(stalls_deinit) stall_list found = {0};
        if (start_s < now_s && end_s > origin_s) {
            vec_push(&found, (struct stall){STALL_LOCK, MAX(0, start_s - origin_s) * NS_PER_S,
                                            (MIN(end_s, now_s) - origin_s) * NS_PER_S,
                                            .is_ongoing = end_s >= now_s});
            vec_push(&found.data[0].threads, &thread);
        }
        stall_news_choose(&news, &found, origin_s * NS_PER_S, now_s * NS_PER_S, now_s == last_s);
        vec_each(stall, &found)
            told[count++ % 4] =
                (struct telling){now_s, origin_s + (int)(stall->start_ns / NS_PER_S),
                                 origin_s + (int)(stall->end_ns / NS_PER_S)};
    }
    assert_true(end_s + 20 > last_s || !news.told.len);
    return count;
}

#define assert_told(actual, ...) \
    assert_memory_equal(&(actual), (&(struct telling){__VA_ARGS__}), sizeof(struct telling))

TEST(a_short_one_is_told_once_a_second_after_its_end)
{
    struct telling told[4];
    assert_int_equal(watch(20, 22, 100, told), 1);
    assert_told(told[0], 23, 20, 22);
}

TEST(a_long_one_is_told_while_it_lasts_and_then_with_its_whole_length)
{
    struct telling told[4];
    assert_int_equal(watch(20, 500, 600, told), 2);
    assert_told(told[0], 25, 20, 25);
    assert_told(told[1], 501, 20, 500);
}

TEST(the_end_of_the_watch_tells_what_has_not_been)
{
    struct telling told[4];
    assert_int_equal(watch(20, 500, 22, told), 1);
    assert_told(told[0], 22, 20, 22);
    assert_int_equal(watch(20, 500, 40, told), 1);
}

static size_t count_news(struct stall_news *news, const struct thread *thread, int start_ms,
                         int end_ms, int32_t holder)
{
    CLEANUP(stalls_deinit) stall_list found = {0};
    vec_push(&found, (struct stall){STALL_LOCK, start_ms * NS_PER_MS, end_ms * NS_PER_MS,
                                    .holder = {.pid = 10, .tid = holder}});
    vec_push(&found.data[0].threads, thread);
    stall_news_choose(news, &found, 0, 6 * NS_PER_S, false);
    return found.len;
}

TEST(a_stall_behind_one_that_is_told_or_right_after_it_is_news)
{
    const struct thread first = {.key = {11, .pid = 10}}, second = {.key = {12, .pid = 10}};
    CLEANUP(stall_news_deinit) struct stall_news news = {0};
    assert_int_equal(count_news(&news, &first, 1000, 3000, 10), 1);
    assert_int_equal(count_news(&news, &first, 1050, 3000, 10), 0);
    assert_int_equal(count_news(&news, &second, 2000, 3000, 11), 1);
    assert_int_equal(count_news(&news, &first, 2950, 4000, 10), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_one_is_told_once_a_second_after_its_end),
        cmocka_unit_test(a_long_one_is_told_while_it_lasts_and_then_with_its_whole_length),
        cmocka_unit_test(the_end_of_the_watch_tells_what_has_not_been),
        cmocka_unit_test(a_stall_behind_one_that_is_told_or_right_after_it_is_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
