#include "collapse/base/clock.h"
#include "pmp/trace/perf_timer.h"
#include "tests/support/unit.h"

#include <pthread.h>
#include <unistd.h>

static _Atomic pid_t spinner_tid;
static _Atomic bool is_over;

static void *spin(void *unused)
{
    spinner_tid = gettid();
    while (!is_over)
        continue;
    return unused;
}

static int64_t run_ns_of(pthread_t thread)
{
    clockid_t clock;
    assert_int_equal(pthread_getcpuclockid(thread, &clock), 0);
    return clock_read_ns(clock);
}

static bool fires(struct perf_timer *timer, pthread_t thread)
{
    for (int64_t until_ns = run_ns_of(thread) + NS_PER_S; run_ns_of(thread) < until_ns;)
        for (int i = 0; i < 100000; i++)
            if (perf_timer_take(timer, NULL))
                return true;
    return perf_timer_take(timer, NULL);
}

// The kernel switches a timer off only some time after its snapshot can be read.
TEST(one_that_is_armed_straight_after_it_has_fired_fires_again)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, spin, NULL), 0);
    while (!spinner_tid)
        sched_yield();
    struct perf_timer timer;
    bool is_allowed = !perf_timer_open_probe(&timer, spinner_tid), has_fired = true;
    for (int i = 0; is_allowed && has_fired && i < 200; i++)
        has_fired = perf_timer_arm(&timer) && fires(&timer, thread);
    perf_timer_close(&timer);
    is_over = true;
    pthread_join(thread, NULL);
    if (!is_allowed)
        skip();
    assert_true(has_fired);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_that_is_armed_straight_after_it_has_fired_fires_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
