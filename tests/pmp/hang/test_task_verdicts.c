// What dump says of goroutines and other tasks.
#include "tests/pmp/hang/scene.h"

#define ONE_WORKING "app (pid 10) is running in main.\n"
#define ONE_THREAD "Of 1 thread: 1 working.\n"

static const struct task_reader goroutines = {.singular = "goroutine", .plural = "goroutines"};

// Returns the last of them.
static struct snapshot_task *add_tasks(size_t count, enum task_wait wait, const char *stack)
{
    if (!scene->threads.len)
        app_thread(APP, "app", "main");
    for (size_t i = 0; i < count; i++) {
        struct snapshot_task task = {.pid = APP,
                                     .id = scene->tasks.len + 1,
                                     .kind = &goroutines,
                                     .name = snapshot_string(scene, "job"),
                                     .reason = snapshot_string(scene, "parked"),
                                     .state = STATE_SLEEPING,
                                     .wait = wait,
                                     .mailbox = -1,
                                     .stack = stack_at(stack, 0)};
        vec_push(&scene->tasks, task);
    }
    return vec_last(&scene->tasks);
}

// The tasks so far are those of the watch's start.
static void begin_watch(void)
{
    scene->watched_ns = 1000000000;
    vec_each(task, &scene->tasks)
        vec_push(&scene->first_tasks, *task);
}

TEST(tasks_at_rest_and_a_few_that_await_others_are_only_counted)
{
    add_tasks(500, TASK_WAIT_REST, "serve;read");
    add_tasks(9, TASK_WAIT_PEER, "serve;receive");
    add_tasks(2, TASK_WAIT_NONE, "serve");
    assert_verdict(0, ONE_WORKING
                   "Of 511 goroutines: 2 running or ready to, 509 waiting.\n" ONE_THREAD);
}

TEST(the_more_unusual_group_comes_first)
{
    add_tasks(1, TASK_WAIT_LOCK, "one");
    add_tasks(1, TASK_WAIT_FOREVER, "lost");
    add_tasks(500, TASK_WAIT_PEER, "many");
    add_tasks(10, TASK_WAIT_LOCK, "crowd");
    assert_verdict(0, "10 goroutines wait (parked) in crowd.\n"
                      "500 goroutines wait (parked) in many.\n"
                      "1 goroutine waits (parked) in lost.\n"
                      "1 goroutine waits (parked) in one.\n" ONE_WORKING
                      "Of 512 goroutines: 0 running or ready to, 512 waiting.\n" ONE_THREAD);
}

TEST(housekeeping_is_only_counted)
{
    add_tasks(1, TASK_WAIT_FOREVER, "collect")->is_housekeeping = true;
    assert_verdict(0, ONE_WORKING "Of 1 goroutine: 0 running or ready to, 1 waiting.\n" ONE_THREAD);
}

TEST(a_group_that_grew_with_its_process_leads)
{
    add_tasks(20, TASK_WAIT_LOCK, "crowd");
    begin_watch();
    add_tasks(12, TASK_WAIT_REST, "leak");
    assert_verdict(0, "12 goroutines wait (parked) in leak; 12 more than 1.0 s before.\n"
                      "20 goroutines wait (parked) in crowd.\n" ONE_WORKING
                      "Of 32 goroutines: 0 running or ready to, 32 waiting.\n" ONE_THREAD);
}

TEST(tasks_that_only_moved_are_no_growth)
{
    add_tasks(50, TASK_WAIT_REST, "read");
    begin_watch();
    scene->tasks.len = 0;
    add_tasks(50, TASK_WAIT_REST, "write");
    assert_verdict(0,
                   ONE_WORKING "Of 50 goroutines: 0 running or ready to, 50 waiting.\n" ONE_THREAD);
}

TEST(groups_in_one_place_are_told_apart_by_a_caller)
{
    add_tasks(30, TASK_WAIT_PEER, "serve;upload;query;take");
    add_tasks(20, TASK_WAIT_PEER, "serve;search;query;take");
    add_tasks(40, TASK_WAIT_PEER, "serve;direct;take");
    assert_verdict(0, "40 goroutines wait (parked) in take.\n"
                      "  by way of direct\n"
                      "30 goroutines wait (parked) in take.\n"
                      "  by way of upload\n"
                      "20 goroutines wait (parked) in take.\n"
                      "  by way of search\n" ONE_WORKING
                      "Of 90 goroutines: 0 running or ready to, 90 waiting.\n" ONE_THREAD);
}

TEST(among_several_processes_a_group_names_its_own)
{
    add_process(20, "other", "./other")->is_target = true;
    add_tasks(1, TASK_WAIT_REST, "read");
    add_tasks(1, TASK_WAIT_FOREVER, "lost")->pid = 20;
    assert_verdict(0, "1 goroutine of other (pid 20) waits (parked) in lost.\n" ONE_WORKING
                      "Of 2 goroutines: 0 running or ready to, 2 waiting.\n" ONE_THREAD);
}

TEST(a_circle_is_likely_and_leaves_out_those_behind_it)
{
    add_tasks(1, TASK_WAIT_PEER, "behind")->awaited_id = 2;
    add_tasks(1, TASK_WAIT_PEER, "hen")->awaited_id = 3;
    add_tasks(1, TASK_WAIT_PEER, "egg")->awaited_id = 2;
    assert_verdict(0, "Likely deadlock: 2 goroutines await each other.\n"
                      "  job (id 2) waits in hen for job (id 3)\n"
                      "  job (id 3) waits in egg for job (id 2)\n" ONE_WORKING
                      "Of 3 goroutines: 0 running or ready to, 3 waiting.\n" ONE_THREAD);
}

TEST(only_a_long_mailbox_is_told)
{
    add_tasks(1, TASK_WAIT_REST, "quick")->mailbox = 99;
    add_tasks(1, TASK_WAIT_REST, "slow")->mailbox = 100;
    assert_verdict(
        0, "job (id 2) has 100 messages in its mailbox, and is parked in slow.\n" ONE_WORKING
           "Of 2 goroutines: 0 running or ready to, 2 waiting.\n" ONE_THREAD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(tasks_at_rest_and_a_few_that_await_others_are_only_counted),
        SCENE_TEST(the_more_unusual_group_comes_first),
        SCENE_TEST(housekeeping_is_only_counted),
        SCENE_TEST(a_group_that_grew_with_its_process_leads),
        SCENE_TEST(tasks_that_only_moved_are_no_growth),
        SCENE_TEST(groups_in_one_place_are_told_apart_by_a_caller),
        SCENE_TEST(among_several_processes_a_group_names_its_own),
        SCENE_TEST(a_circle_is_likely_and_leaves_out_those_behind_it),
        SCENE_TEST(only_a_long_mailbox_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
