#include "collapse/base/clock.h"
#include "pmp/live/history.h"
#include "tests/support/unit.h"

#include <stdio.h>

// One thread, with a function of its own in each slice and 100 samples a second.
static void add_slice(struct history *history, int from_s, int to_s)
{
    struct profile *profile = profile_create();
    profile->info.has_times = true;
    char name[32];
    snprintf(name, sizeof(name), "from_%d", from_s);
    struct harvest harvest = {.start_ns = from_s * NS_PER_S, .end_ns = to_s * NS_PER_S};
    harvest.counts.ticks = UINT64_C(100) * (to_s - from_s);
    stack_id stack = profile_stack(profile, 0, profile_named_frame(profile, FRAME_CODE, name));
    profile_add_run(profile, profile_thread(profile, (struct thread_key){.pid = 1, .tid = 1}),
                    (struct run){harvest.counts.ticks, harvest.start_ns, harvest.end_ns,
                                 .stack = stack, .state = STATE_RUNNING});
    history_add(history, &harvest, profile);
}

static void an_hour_leaves_only_its_last_minute(void **state)
{
    (void)state;
    CLEANUP(history_deinit) struct history history = {.start_unix_ns = 7 * NS_PER_S};
    for (int second = 0; second < 3600; second++)
        add_slice(&history, second, second + 1);
    assert_int_equal(history.slices.len, 60);

    CLEANUP(profile_destroy_at_exit) struct profile *recent = history_recent(&history, 10);
    assert_int_equal(recent->info.ticks, 1000);
    assert_int_equal((uint64_t)profile_total(recent), 1000);
    assert_int_equal(recent->info.duration_ns, 10 * NS_PER_S);
    assert_int_equal(recent->info.start_unix_ns, 3597 * NS_PER_S);
    const struct run *first = recent->threads.data[0].runs.data;
    assert_int_equal(first->start_ns, 0);
    assert_string_equal(profile_text(recent, profile_leaf(recent, first->stack)->name),
                        "from_3590");
}

static void a_long_slice_counts_only_while_it_is_the_newest(void **state)
{
    (void)state;
    CLEANUP(history_deinit) struct history history = {0};
    add_slice(&history, 0, 1);
    add_slice(&history, 1, 500);
    CLEANUP(profile_destroy_at_exit) struct profile *during = history_recent(&history, 10);
    assert_int_equal(during->info.duration_ns, 499 * NS_PER_S);
    add_slice(&history, 500, 501);
    CLEANUP(profile_destroy_at_exit) struct profile *after = history_recent(&history, 10);
    assert_int_equal(after->info.duration_ns, NS_PER_S);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_leaves_only_its_last_minute),
        cmocka_unit_test(a_long_slice_counts_only_while_it_is_the_newest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
