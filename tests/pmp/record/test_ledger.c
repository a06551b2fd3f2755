#include "collapse/base/clock.h"
#include "pmp/record/ledger.h"
#include "tests/support/unit.h"

static const struct selection everything;
static const struct stack whole = {.end = STACK_COMPLETE}, partial = {.end = STACK_MISSED};

struct fixture {
    struct ledger *ledger;
    struct account *account;
    uint64_t tick;
};

static struct fixture start_with(enum thread_kind kind)
{
    struct ledger_config config = {10 * NS_PER_MS, &everything, .keeps.times = true,
                                   .counted = kind};
    struct fixture fixture = {.ledger = ledger_create(config)};
    fixture.account = ledger_open(fixture.ledger);
    ledger_name(fixture.ledger, fixture.account,
                (struct account_name){1, 1, kind, "process", "thread"});
    return fixture;
}

static struct fixture start(void)
{
    return start_with(THREAD_OF_KERNEL);
}

// Says it on the first of `count` ticks.
static void observe(struct fixture *fixture, int count, struct observation seen)
{
    for (int i = 0; i < count; i++) {
        ledger_begin_tick(fixture->ledger, fixture->tick++, 0);
        if (i == 0)
            ledger_observe(fixture->ledger, fixture->account, seen);
        ledger_end_tick(fixture->ledger);
    }
}

static struct chunk *cut(struct fixture *fixture, enum cut kind)
{
    ledger_cut(fixture->ledger, kind, (int64_t)fixture->tick * 10 * NS_PER_MS);
    struct chunk *chunk = ledger_take(fixture->ledger);
    assert_int_equal(profile_total(chunk->profile), chunk->counts.samples);
    if (kind == CUT_LAST)
        ledger_destroy(fixture->ledger);
    return chunk;
}

static void append_and_free(struct chunk *into, struct chunk *later)
{
    chunk_append(into, later);
    chunk_destroy(later);
}

TEST(an_hour_of_sleep_is_one_run_and_a_hole_is_not_filled)
{
    struct fixture fixture = start();
    struct observation asleep = {STATE_SLEEPING, &whole, -1, NULL, 0, .part = PART_UNKNOWN};
    observe(&fixture, 360000, asleep);
    fixture.tick += 500;
    observe(&fixture, 10, asleep);
    CLEANUP(chunk_destroy_at_exit) struct chunk *chunk = cut(&fixture, CUT_LAST);
    const struct thread *thread = &chunk->profile->threads.data[0];
    assert_int_equal(thread->runs.len, 2);
    assert_true(thread->runs.data[0].weight == 360000 && thread->runs.data[1].weight == 10);
    assert_int_equal(thread->runs.data[0].end_ns, 3600 * NS_PER_S);
    assert_int_equal(thread->runs.data[1].start_ns, 3605 * NS_PER_S);
}

TEST(long_ticks_of_tasks_are_no_holes_unless_one_is_far_longer)
{
    struct fixture fixture = start_with(THREAD_IS_TASK);
    for (int i = 0; i < 100; i++) {
        int64_t cost_ns = (i == 60 ? 5000 : 300) * NS_PER_MS;
        observe(&fixture, 1, (struct observation){STATE_SLEEPING, &whole, .syscall = -1});
        ledger_note_long_tick(fixture.ledger, cost_ns, cost_ns);
        fixture.tick += cost_ns / (10 * NS_PER_MS);
    }
    CLEANUP(chunk_destroy_at_exit) struct chunk *chunk = cut(&fixture, CUT_LAST);
    const struct thread *task = &chunk->profile->threads.data[0];
    assert_int_equal(task->runs.len, 3);
    assert_true(task->runs.data[1].weight == 60 && task->runs.data[2].weight == 39);
    assert_false(chunk->profile->info.has_cpu);
}

TEST(ticks_that_wait_for_a_stack_are_counted_once)
{
    struct fixture fixture = start();
    observe(&fixture, 3,
            (struct observation){STATE_SLEEPING, &partial, -1, NULL, 7, .part = PART_UNKNOWN});
    observe(&fixture, 5,
            (struct observation){STATE_SLEEPING, &partial, -1, NULL, 8, .part = PART_UNKNOWN});
    observe(&fixture, 2,
            (struct observation){STATE_RUNNING, &whole, -1, NULL, 0, .part = PART_UNKNOWN});
    observe(&fixture, 4,
            (struct observation){STATE_RUNNING, NULL, -1, NULL, 9, .part = PART_UNKNOWN});
    CLEANUP(chunk_destroy_at_exit) struct chunk *all = cut(&fixture, CUT_SO_FAR);
    assert_int_equal(all->counts.samples, 2);

    ledger_settle(fixture.ledger, fixture.account, 7, &whole);
    append_and_free(all, cut(&fixture, CUT_PERIOD));
    assert_int_equal(all->counts.samples + all->counts.lost, 3 + 5 + 2);
    append_and_free(all, cut(&fixture, CUT_LAST));
    assert_int_equal(all->counts.ticks, 14);
    assert_int_equal(all->counts.by_end[STACK_COMPLETE], 3 + 2);
    assert_int_equal(all->counts.by_end[STACK_MISSED], 5);
    assert_int_equal(all->counts.lost, 4);
    assert_int_equal(all->counts.new_threads, 1);
}

static uint64_t weight_of_part(const struct chunk *chunk, enum running_part part)
{
    weight_t weight = 0;
    vec_each(run, &chunk->profile->threads.data[0].runs)
        weight += run->part == part ? run->weight : 0;
    return (uint64_t)weight;
}

TEST(a_part_that_comes_late_goes_only_to_the_ticks_that_wait_for_it)
{
    struct fixture fixture = start();
    observe(&fixture, 1, (struct observation){STATE_RUNNING, NULL, -1, NULL, 7, .part = PART_CPU});
    observe(&fixture, 3,
            (struct observation){STATE_RUNNING, NULL, -1, NULL, 7, .part = PART_PENDING});
    ledger_cut(fixture.ledger, CUT_SO_FAR, 0);
    CLEANUP(chunk_destroy_at_exit) struct chunk *all = ledger_take(fixture.ledger);
    ledger_settle_part(fixture.ledger, fixture.account, PART_QUEUED);
    ledger_settle(fixture.ledger, fixture.account, 7, &whole);
    observe(&fixture, 2,
            (struct observation){STATE_RUNNING, &whole, -1, NULL, 0, .part = PART_PENDING});
    append_and_free(all, cut(&fixture, CUT_LAST));
    assert_int_equal(weight_of_part(all, PART_CPU), 1);
    assert_int_equal(weight_of_part(all, PART_QUEUED), 3);
    assert_int_equal(weight_of_part(all, PART_UNKNOWN), 2);
}

TEST(a_thread_out_of_sight_is_lost_and_then_goes_on_as_before)
{
    struct fixture fixture = start();
    struct observation asleep = {STATE_SLEEPING, &whole, -1, NULL, 0, .part = PART_UNKNOWN};
    observe(&fixture, 2, asleep);
    ledger_set_sight(fixture.ledger, fixture.account, SIGHT_NONE);
    observe(&fixture, 3, asleep);
    ledger_set_sight(fixture.ledger, fixture.account, SIGHT_ONLY_CPU);
    observe(&fixture, 5, asleep);
    ledger_set_sight(fixture.ledger, fixture.account, SIGHT_WHOLE);
    observe(&fixture, 4, asleep);
    CLEANUP(chunk_destroy_at_exit) struct chunk *chunk = cut(&fixture, CUT_LAST);
    assert_int_equal(chunk->counts.by_end[STACK_COMPLETE], 2 + 4);
    assert_int_equal(chunk->counts.by_end[STACK_MISSED], 5);
    assert_int_equal(weight_of_part(chunk, PART_CPU), 5);
    assert_int_equal(chunk->counts.lost, 3);
    assert_int_equal(chunk->counts.lost_beside_calls, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_of_sleep_is_one_run_and_a_hole_is_not_filled),
        cmocka_unit_test(long_ticks_of_tasks_are_no_holes_unless_one_is_far_longer),
        cmocka_unit_test(ticks_that_wait_for_a_stack_are_counted_once),
        cmocka_unit_test(a_part_that_comes_late_goes_only_to_the_ticks_that_wait_for_it),
        cmocka_unit_test(a_thread_out_of_sight_is_lost_and_then_goes_on_as_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
