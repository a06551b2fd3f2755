// Which of a thread's samples is shown.
#include "pmp/hang/gather/shown_stack.h"
#include "tests/pmp/hang/scene.h"

enum { CALL_OFFSET = 0x500 };

// It slept for 19 samples, and then was caught awake.
static struct snapshot_thread *caught_awake(void)
{
    struct snapshot_thread *thread = app_thread(APP, "app", "");
    sleeps(thread);
    add_samples(thread, 19, STATE_SLEEPING, stack_at("main;nanosleep", CALL_OFFSET));
    add_samples(thread, 1, STATE_RUNNING, stack_at("main;tick", 0));
    return thread;
}

TEST(a_thread_that_is_back_in_its_usual_wait_is_shown_there)
{
    struct snapshot_thread *thread = caught_awake();
    shown_stack_choose(scene->profile, thread, CALL_OFFSET + 1, true, false);
    assert_int_equal(thread->stack, stack_at("main;nanosleep", CALL_OFFSET));
    assert_int_equal(thread->wait.kind, WAITS_SLEEP);
}

TEST(a_thread_that_now_waits_elsewhere_is_shown_as_it_ran)
{
    struct snapshot_thread *thread = caught_awake();
    shown_stack_choose(scene->profile, thread, CALL_OFFSET + 0x100, true, false);
    assert_int_equal(thread->stack, stack_at("main;tick", 0));
    assert_int_equal(thread->state, STATE_RUNNING);
    assert_int_equal(thread->wait.kind, WAITS_NOT);
}

TEST(a_running_thread_does_not_get_the_stack_of_an_earlier_wait)
{
    struct snapshot_thread *thread = app_thread(APP, "app", "");
    add_samples(thread, 5, STATE_SLEEPING, stack_at("main;read", 0));
    shown_stack_choose(scene->profile, thread, 0, true, false);
    assert_int_equal(thread->stack, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_thread_that_is_back_in_its_usual_wait_is_shown_there),
        SCENE_TEST(a_thread_that_now_waits_elsewhere_is_shown_as_it_ran),
        SCENE_TEST(a_running_thread_does_not_get_the_stack_of_an_earlier_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
