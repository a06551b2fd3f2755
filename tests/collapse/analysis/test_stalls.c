// What counts as a stall, on written profiles. A tick is 10 ms, and a stall at least 50 of them.
#include "collapse/analysis/holders.h"
#include "collapse/report/stall_words.h"
#include "tests/support/unit.h"

#include <string.h>

#define TICK_NS (10 * NS_PER_MS)
#define LOOP "main;loop"

enum { PID = 10 };

static struct profile *profile;
static thread_id thread;
static int64_t now_ns;

static int begin(__attribute__((unused)) void **state)
{
    profile = profile_create();
    struct profile_info *info = &profile->info;
    info->has_times = info->has_states = info->has_waits = info->has_holders = info->has_cpu = true;
    info->interval_ns = TICK_NS;
    return 0;
}

static int end(__attribute__((unused)) void **state)
{
    profile_destroy(profile);
    return 0;
}

static void next_thread(int64_t tid, const char *name)
{
    string_id id = profile_string(profile, name);
    thread = profile_thread(profile, (struct thread_key){tid, PID, .process_name = id, .name = id});
    now_ns = 0;
}

// A name that starts with "_" is plumbing, one with "[" a label, and one with "js:" a script's.
static stack_id stack_of(const char *folded)
{
    CLEANUP(free_ptr) char *copy = mem_strdup(folded);
    stack_id stack = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ";"));) {
        frame_id frame =
            profile_named_frame(profile, *name == '[' ? FRAME_LABEL : FRAME_CODE, name);
        profile->frames.data[frame].is_plumbing = *name == '_';
        profile->frames.data[frame].is_language = strncmp(name, "js:", 3) == 0;
        stack = profile_stack(profile, stack, frame);
    }
    return stack;
}

static void add(unsigned ticks, const char *stack, struct run run)
{
    run.weight = ticks;
    run.start_ns = now_ns;
    run.end_ns = now_ns += ticks * TICK_NS;
    run.stack = stack_of(stack);
    profile_add_run(profile, thread, run);
    if (now_ns > profile->info.duration_ns)
        profile->info.duration_ns = now_ns;
}

static void runs(unsigned ticks, const char *stack)
{
    add(ticks, stack, (struct run){.state = STATE_RUNNING});
}

static void waits(unsigned ticks, const char *stack, enum awaited_kind kind, uint32_t wakes)
{
    awaited_id id = profile_awaited(
        profile, (struct awaited){.noun = profile_string(profile, "x"), .kind = kind});
    add(ticks, stack, (struct run){.state = STATE_SLEEPING, .awaited = id, .wakes = wakes});
}

static void polls(unsigned ticks)
{
    waits(ticks, LOOP ";_poll", AWAITS_EVENTS, 0);
}

static void queues(unsigned ticks, int32_t holder, uint32_t wakes)
{
    struct awaited lock = {.address = 0x1000,
                           .noun = profile_string(profile, "mutex"),
                           .object = profile_string(profile, "table"),
                           .holder_pid = holder ? PID : 0,
                           .holder_tid = holder,
                           .kind = AWAITS_LOCK};
    add(ticks, "serve;look_up;_lock",
        (struct run){
            .state = STATE_SLEEPING, .awaited = profile_awaited(profile, lock), .wakes = wakes});
}

static bool by_chance(unsigned percent)
{
    static uint64_t counter;
    return hash_u64(hash_u64(++counter)) % 100 < percent;
}

// The loop never sleeps, and spends so much of its time in requests.
static void serves(unsigned ticks, unsigned percent)
{
    while (ticks--)
        runs(1, by_chance(percent) ? LOOP ";on_read;execute;get" : LOOP ";flush");
}

// Each stall as "first tick+ticks: sentence".
#define assert_stalls(expected)                                               \
    do {                                                                      \
        CLEANUP(stalls_deinit) stall_list stalls = stalls_find(profile, 0);   \
        CLEANUP(text_deinit) struct text told = {0};                          \
        vec_each(stall, &stalls) {                                            \
            text_printf(&told, "%d+%d%s: ", (int)(stall->start_ns / TICK_NS), \
                        (int)((stall->end_ns - stall->start_ns) / TICK_NS),   \
                        stall->is_ongoing ? "..." : "");                      \
            stall_describe(&told, profile, stall);                            \
            text_printf(&told, "\n");                                         \
        }                                                                     \
        assert_string_equal(text_str(&told), expected);                       \
    } while (0)

#define AWAY ", away from the wait for work in loop\n"

TEST(a_queue_is_one_stall_with_its_holder_and_its_latecomers)
{
    next_thread(PID, "db");
    polls(100);
    waits(200, LOOP ";checkpoint;flush;_fsync", AWAITS_OTHER, 1);
    polls(100);
    for (int late = 0; late <= 180; late += 90) {
        next_thread(PID + 1 + late, "worker");
        waits(101 + late, "serve;_recv", AWAITS_INPUT, 50);
        queues(199 - late, PID, 1);
        waits(100, "serve;_recv", AWAITS_INPUT, 50);
    }
    assert_stalls("101+199: 3 worker threads waited for mutex table, held by db in loop > "
                  "checkpoint > flush\n");
}

TEST(steady_contention_is_none_but_one_long_wait_within_it_is)
{
    next_thread(PID, "worker");
    for (int i = 0; i < 30000; i++)
        by_chance(97) ? queues(1, by_chance(50) ? 11 : 12, 1) : runs(1, "serve;work");
    assert_stalls("");
    runs(1, "serve;work");
    queues(60, 0, 1);
    runs(1, "serve;work");
    assert_stalls("30001+60...: worker waited for mutex table in look_up\n");
}

TEST(a_waiter_that_wakes_to_try_again_still_waits)
{
    next_thread(PID, "worker");
    runs(100, "serve;work");
    for (int i = 0; i < 10; i++) {
        runs(i > 0, i % 2 ? "serve;look_up;_lock" : "[truncated]");
        queues(9, 0, 9);
    }
    runs(100, "serve;work");
    assert_stalls("100+99: worker waited for mutex table in look_up\n");
}

TEST(with_nothing_beside_it_a_restless_wait_needs_one_holder)
{
    next_thread(PID, "worker");
    queues(60, 11, 60);
    assert_stalls("0+60...: worker waited for mutex table, held by [unnamed] (pid 10)\n");
    queues(60, 12, 60);
    assert_stalls("");
}

TEST(an_event_loop_may_block_or_compute_and_do_so_often)
{
    next_thread(PID, "app");
    for (int i = 0; i < 2; i++) {
        polls(100);
        waits(60, LOOP ";on_read;resolve;_poll", AWAITS_EVENTS, 1);
        polls(100);
        runs(40, LOOP ";on_timer;load");
        runs(1, "[truncated]");
        runs(30, LOOP ";on_timer;sort");
    }
    assert_stalls("100+60: app waited in loop > on_read > resolve [x]" AWAY
                  "260+71: app ran in loop > on_timer" AWAY
                  "431+60: app waited in loop > on_read > resolve [x]" AWAY
                  "591+71...: app ran in loop > on_timer" AWAY);
}

TEST(calls_that_are_slept_through_need_no_quiet_surroundings)
{
    next_thread(PID, "app");
    for (int i = 0; i < 2; i++) {
        polls(1);
        waits(i ? 60 : 400, LOOP ";on_read;fetch;_read", AWAITS_OTHER, 1);
    }
    polls(10);
    assert_stalls("1+400: app waited in loop > on_read > fetch [x]" AWAY
                  "402+60: app waited in loop > on_read > fetch [x]" AWAY);
}

TEST(ticks_in_the_queue_for_a_cpu_prove_nothing)
{
    const struct run queued = {.state = STATE_RUNNING, .part = PART_QUEUED};
    next_thread(PID, "app");
    polls(100);
    add(60, LOOP ";on_read;reply", queued);
    polls(100);
    assert_stalls("");
    for (int i = 0; i < 20; i++) {
        runs(1, LOOP ";on_read;sort");
        add(2, LOOP ";on_read;sort", queued);
    }
    polls(100);
    assert_stalls("260+60: app waited for a CPU in loop > on_read > sort" AWAY);
}

TEST(a_loop_that_paces_itself_has_none)
{
    next_thread(PID, "app");
    for (int i = 0; i < 3; i++) {
        waits(10, LOOP ";fetch;_poll", AWAITS_EVENTS, 1);
        waits(200, LOOP ";_sleep", AWAITS_TIME, 1);
    }
    assert_stalls("");
}

TEST(a_scripts_function_is_named_however_deep_its_runtime_goes)
{
    next_thread(PID, "app");
    polls(100);
    runs(60, LOOP ";js:on_data;js:render;builtin;date;clock;now");
    polls(100);
    runs(60, LOOP ";js:on_data;js:render;builtin");
    polls(100);
    assert_stalls("100+60: app ran in js:render > ... > clock > now" AWAY
                  "260+60: app ran in js:on_data > js:render > builtin" AWAY);
}

TEST(a_loop_may_stall_in_its_own_function)
{
    next_thread(PID, "app");
    polls(100);
    for (int i = 0; i < 60; i++)
        runs(1, i % 2 ? LOOP : LOOP ";_clock_gettime");
    polls(100);
    assert_stalls("100+60: app ran in loop" AWAY);
}

TEST(a_load_that_comes_and_goes_is_none_however_lopsided)
{
    next_thread(PID, "app");
    for (unsigned percent = 50; percent < 99; percent++) {
        polls(500);
        serves(1000, percent);
    }
    assert_stalls("");
}

TEST(a_slow_request_under_load_has_its_own_length)
{
    next_thread(PID, "app");
    polls(100);
    serves(500, 80);
    runs(5, LOOP ";on_read;execute;get");
    runs(70, LOOP ";on_read;execute;keys");
    runs(5, LOOP ";on_read;execute;get");
    serves(500, 80);
    polls(1);
    assert_stalls("605+70: app ran in on_read > execute > keys" AWAY);
}

TEST(those_that_never_rest_or_always_do_have_none)
{
    next_thread(PID, "main");
    runs(100, "main;load");
    waits(900, "main;_join", AWAITS_OTHER, 1);
    next_thread(11, "busy");
    runs(500, "crunch;one");
    runs(500, "crunch;other");
    next_thread(12, "idle");
    waits(1000, "pool;_cond_wait", AWAITS_INPUT, 0);
    next_thread(13, "timer");
    for (int i = 0; i < 5; i++) {
        waits(130, "timer;_sleep", AWAITS_TIME, 1);
        runs(70, "timer;sweep");
    }
    next_thread(14, "starts and ends");
    runs(100, "main;load");
    polls(400);
    runs(100, "main;save");
    assert_stalls("");
}

static void works_in_pool(unsigned quick_jobs)
{
    for (int i = 0; i < 6; i++) {
        waits(100, "pool;_cond_wait", AWAITS_INPUT, 1 + quick_jobs);
        waits(i == 3 || !quick_jobs ? 60 : 1, "pool;job;fetch;_poll", AWAITS_EVENTS, 1);
    }
}

TEST(a_long_job_is_one_only_in_a_pool_of_quick_ones)
{
    next_thread(PID, "batch");
    works_in_pool(0);
    assert_stalls("");
    profile->threads.data[thread].runs.len = now_ns = 0;
    works_in_pool(20);
    assert_stalls("403+60: batch waited in job > fetch [x], away from the wait for work in pool\n");
    profile->threads.data[thread].keeps_house = true;
    assert_stalls("");
}

TEST(jobs_that_the_start_cuts_short_are_not_quick_ones)
{
    for (int i = 0; i < 16; i++) {
        next_thread(PID + i, "session");
        runs(5, "pool;serve;query");
        waits(100, "pool;_cond_wait", AWAITS_INPUT, 1 + i % 2);
        if (i == 0)
            runs(100, "pool;serve;query");
        waits(100, "pool;_cond_wait", AWAITS_INPUT, i == 0);
    }
    assert_stalls("");
}

TEST(a_wait_within_the_work_is_no_resting_place)
{
    next_thread(PID, "session");
    waits(100, "pool;_cond_wait", AWAITS_INPUT, 0);
    waits(10, "pool;serve;reply;_cond_wait", AWAITS_INPUT, 10);
    waits(100, "pool;serve;read;packet;_poll", AWAITS_EVENTS, 1);
    waits(100, "pool;_cond_wait", AWAITS_INPUT, 1);
    assert_stalls("");
}

TEST(missed_ticks_prove_nothing)
{
    next_thread(PID, "app");
    polls(100);
    runs(30, LOOP ";work");
    now_ns += 100 * TICK_NS;
    runs(30, LOOP ";work");
    polls(100);
    assert_stalls("");
}

TEST(a_rest_of_pmps_does_not_cut_a_stall_in_two)
{
    next_thread(PID, "app");
    polls(100);
    add(30, LOOP ";_poll", (struct run){.state = STATE_STOPPED});
    now_ns += 15 * TICK_NS;
    add(30, LOOP ";_poll", (struct run){.state = STATE_STOPPED});
    polls(100);
    assert_stalls("100+75: app (pid 10) was stopped, by a signal or a debugger\n");
}

TEST(a_stopped_process_is_one_stall_wherever_its_threads_are)
{
    for (int i = 0; i < 3; i++) {
        next_thread(PID + i, "app");
        polls(100);
        add(60, i ? LOOP ";work" : LOOP ";_poll", (struct run){.state = STATE_STOPPED});
        polls(100);
    }
    assert_stalls("100+60: app (pid 10) was stopped, by a signal or a debugger\n");
}

TEST(a_holder_is_joined_tick_by_tick)
{
    next_thread(PID, "worker");
    queues(20, 11, 1);
    next_thread(11, "db");
    runs(3, "one");
    runs(7, "other");
    queues(4, 12, 1);
    CLEANUP(profile_destroy_at_exit) struct profile *joined = profile_join_holders(profile, true);
    CLEANUP(text_deinit) struct text told = {0};
    vec_each(run, &joined->threads.data[0].runs)
        text_printf(
            &told, "%d:%s,", (int)run->weight,
            profile_text(joined,
                         profile_leaf(joined, run_awaited(joined, run)->holder_stack)->name));
    assert_string_equal(told.data, "3:one,7:other,4:,6:db (tid 11),");
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, begin, end)
    const struct CMUnitTest tests[] = {
        CASE(a_queue_is_one_stall_with_its_holder_and_its_latecomers),
        CASE(steady_contention_is_none_but_one_long_wait_within_it_is),
        CASE(a_waiter_that_wakes_to_try_again_still_waits),
        CASE(with_nothing_beside_it_a_restless_wait_needs_one_holder),
        CASE(an_event_loop_may_block_or_compute_and_do_so_often),
        CASE(calls_that_are_slept_through_need_no_quiet_surroundings),
        CASE(ticks_in_the_queue_for_a_cpu_prove_nothing),
        CASE(a_loop_that_paces_itself_has_none),
        CASE(a_scripts_function_is_named_however_deep_its_runtime_goes),
        CASE(a_loop_may_stall_in_its_own_function),
        CASE(a_load_that_comes_and_goes_is_none_however_lopsided),
        CASE(a_slow_request_under_load_has_its_own_length),
        CASE(those_that_never_rest_or_always_do_have_none),
        CASE(a_long_job_is_one_only_in_a_pool_of_quick_ones),
        CASE(jobs_that_the_start_cuts_short_are_not_quick_ones),
        CASE(a_wait_within_the_work_is_no_resting_place),
        CASE(missed_ticks_prove_nothing),
        CASE(a_rest_of_pmps_does_not_cut_a_stall_in_two),
        CASE(a_stopped_process_is_one_stall_wherever_its_threads_are),
        CASE(a_holder_is_joined_tick_by_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
