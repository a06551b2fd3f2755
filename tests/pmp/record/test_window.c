#include "collapse/base/clock.h"
#include "collapse/profile/copier.h"
#include "pmp/record/window.h"
#include "tests/support/unit.h"

#include <stdio.h>

static const int64_t interval_ns = 10 * NS_PER_MS, minute_ns = 60 * NS_PER_S;

static struct profile *count_naming(void *times_named, const struct profile *unnamed)
{
    ++*(int *)times_named;
    return profile_copy(unnamed);
}

// One thread, with a function of its own in each chunk, whose samples begin at `first_ms`.
static void add(struct window *window, int from_ms, int to_ms, int first_ms)
{
    struct profile *profile = profile_create();
    profile->info.has_times = true;
    profile->info.interval_ns = interval_ns;
    struct chunk *chunk = chunk_create(from_ms * NS_PER_MS, profile);
    chunk->end_ns = to_ms * NS_PER_MS;
    chunk->counts.ticks = (to_ms - from_ms) / 10;
    chunk->counts.lost = 1;
    char name[32];
    snprintf(name, sizeof(name), "from_%d", from_ms);
    stack_id stack = profile_stack(profile, 0, profile_named_frame(profile, FRAME_CODE, name));
    profile_add_run(profile, profile_thread(profile, (struct thread_key){.pid = 1, .tid = 1}),
                    (struct run){chunk->counts.ticks, first_ms * NS_PER_MS, chunk->end_ns,
                                 .stack = stack, .state = STATE_RUNNING});
    window_add(window, chunk);
}

static const struct run *first_run(const struct chunk *chunk)
{
    return chunk->profile->threads.data[0].runs.data;
}

TEST(an_hour_leaves_only_its_last_minute)
{
    int times_named = 0;
    CLEANUP(window_clear)
    struct window window = {{minute_ns, count_naming, &times_named}, .start_unix_ns = 7 * NS_PER_S};
    for (int ms = 0; ms < 3600 * 1000; ms += 1000)
        add(&window, ms, ms + 1000, ms);
    assert_int_equal(window.chunks.len, 60);

    CLEANUP(chunk_destroy_at_exit) struct chunk *recent = window_recent(&window, 10 * NS_PER_S);
    const struct profile *profile = recent->profile;
    assert_int_equal(times_named, 3600);
    assert_int_equal(profile->info.ticks, 1000);
    assert_int_equal(profile->info.lost, 10);
    assert_int_equal((uint64_t)profile_total(profile), 1000);
    assert_int_equal(profile->info.duration_ns, 10 * NS_PER_S);
    assert_int_equal(profile->info.start_unix_ns, 3597 * NS_PER_S);
    assert_int_equal(first_run(recent)->start_ns, 0);
    assert_string_equal(
        profile_text(profile, profile_leaf(profile, first_run(recent)->stack)->name),
        "from_3590000");
}

TEST(a_long_chunk_counts_only_while_it_is_the_newest)
{
    int times_named = 0;
    CLEANUP(window_clear)
    struct window window = {.config = {minute_ns, count_naming, &times_named}};
    add(&window, 0, 1000, 0);
    add(&window, 1000, 500000, 1000);
    CLEANUP(chunk_destroy_at_exit) struct chunk *during = window_recent(&window, 10 * NS_PER_S);
    assert_int_equal(during->profile->info.duration_ns, 499 * NS_PER_S);
    add(&window, 500000, 501000, 500000);
    CLEANUP(chunk_destroy_at_exit) struct chunk *after = window_recent(&window, 10 * NS_PER_S);
    assert_int_equal(after->profile->info.duration_ns, NS_PER_S);
}

TEST(without_a_span_all_is_kept_and_named_only_when_asked)
{
    int times_named = 0;
    CLEANUP(window_clear) struct window window = {.config = {0, count_naming, &times_named}};
    for (int ms = 0; ms < 100 * 1000; ms += 1000)
        add(&window, ms, ms + 1000, ms);
    assert_int_equal(times_named, 0);
    CLEANUP(chunk_destroy_at_exit) struct chunk *all = window_recent(&window, 0);
    assert_int_equal(times_named, 1);
    assert_int_equal(all->profile->info.duration_ns, 100 * NS_PER_S);
    assert_int_equal((uint64_t)profile_total(all->profile), 10000);

    window_clear(&window);
    CLEANUP(chunk_destroy_at_exit) struct chunk *none = window_recent(&window, 0);
    assert_int_equal(none->profile->threads.len, 0);
}

TEST(both_kinds_count_times_by_one_rule)
{
    for (int64_t span_ns = 0; span_ns <= minute_ns; span_ns += minute_ns) {
        int times_named = 0;
        CLEANUP(window_clear)
        struct window window = {.config = {span_ns, count_naming, &times_named}};
        // It begins in the middle of an interval, and brings ticks from before that.
        add(&window, 5004, 6000, 4900);
        CLEANUP(chunk_destroy_at_exit) struct chunk *recent = window_recent(&window, 0);
        assert_int_equal(first_run(recent)->start_ns, 0);
        assert_int_equal(first_run(recent)->end_ns, NS_PER_S);
        assert_int_equal((uint64_t)first_run(recent)->weight, 99);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_leaves_only_its_last_minute),
        cmocka_unit_test(a_long_chunk_counts_only_while_it_is_the_newest),
        cmocka_unit_test(without_a_span_all_is_kept_and_named_only_when_asked),
        cmocka_unit_test(both_kinds_count_times_by_one_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
