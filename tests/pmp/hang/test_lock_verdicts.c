// What dump says of locks: which waits are a deadlock, and which only look like one.
#include "tests/pmp/hang/scene.h"

#define CYCLE                                                            \
    "Deadlock: 2 threads wait for each other.\n"                         \
    "  left (tid 11) waits in take for mutex b held by right (tid 12)\n" \
    "  right (tid 12) waits in take for mutex a held by left (tid 11)\n"
#define UNTIMED "Every thread waits with no timeout.\n"

static struct snapshot_thread *add_cycle(void)
{
    locker(12, "right", "a", 11);
    return locker(11, "left", "b", 12);
}

TEST(a_cycle_is_told_from_its_lowest_tid)
{
    add_cycle();
    assert_verdict(1, CYCLE UNTIMED);
}

TEST(threads_behind_a_cycle_are_counted)
{
    locker(13, "late", "a", 11);
    add_cycle();
    assert_verdict(1, CYCLE "1 more thread is stuck behind that.\n" UNTIMED);
    locker(14, "later", "c", 13);
    assert_verdict(1, CYCLE "2 more threads are stuck behind that.\n" UNTIMED);
}

TEST(a_timed_wait_behind_a_cycle_is_not_stuck)
{
    add_cycle();
    locker(13, "late", "a", 11)->wait.is_timed = true;
    assert_verdict(
        1, CYCLE
        "late (tid 13) waits in take for mutex a held by left (tid 11), which is deadlocked.\n"
        "Of 3 threads: 0 working, 3 blocked.\n");
}

TEST(a_wait_that_woke_behind_a_cycle_keeps_its_holder)
{
    add_cycle();
    locker(13, "late", "a", 11)->second_look = LOOK_REPEATED;
    assert_verdict(1, CYCLE "late (tid 13) waits in take for mutex a held by left (tid 11), which "
                            "is deadlocked.\n" UNTIMED);
}

TEST(a_deadlock_that_began_during_the_watch_is_blocked)
{
    struct snapshot_thread *left = add_cycle();
    add_samples(left, 10, STATE_SLEEPING, stack_at("run;read", 0));
    add_samples(left, 10, STATE_SLEEPING, left->stack);
    assert_verdict(1, CYCLE UNTIMED);
}

TEST(a_thread_waits_for_its_own_lock)
{
    locker(APP, "app", "a", APP);
    assert_verdict(1, "Deadlock: a thread waits for a lock that it holds itself.\n"
                      "  app (pid 10) waits in take for mutex a held by itself\n" UNTIMED);
}

TEST(the_waiters_of_an_abandoned_lock_are_one_deadlock)
{
    for (pid_t tid = 11; tid <= 13; tid++)
        locker(tid, "w", "a", EXITED)->wait.gone_owner = 7;
    assert_verdict(1, "Deadlock: 3 threads wait for a lock whose owner has exited.\n"
                      "  w (tid 11) waits in take for mutex a, whose owner (tid 7) has exited, or "
                      "was left behind by a fork\n"
                      "  w (tid 12) waits in take for mutex a, whose owner (tid 7) has exited, or "
                      "was left behind by a fork\n"
                      "  and 1 more\n" UNTIMED);
}

TEST(an_owner_that_may_be_out_of_sight_proves_nothing)
{
    struct wait *wait = &locker(APP, "app", "a", EXITED)->wait;
    wait->is_certain = false;
    wait->gone_owner = 7;
    app()->is_nested = true;
    assert_verdict(0, "app (pid 10) waits in take for mutex a, whose owner (tid 7 in its own pid "
                      "namespace) has exited, or is out of pmp's sight.\n"
                      "  called from run\n"
                      "Every thread waits with no timeout, for something that only another of them "
                      "or a signal can do.\n");
}

TEST(a_cycle_with_a_timeout_is_no_deadlock)
{
    add_cycle()->wait.is_timed = true;
    assert_verdict(0, "left (tid 11) waits in take for mutex b held by right (tid 12).\n"
                      "  right (tid 12) waits in take for mutex a held by left (tid 11)\n"
                      "These waits form a circle, but one of them has a timeout.\n"
                      "Of 2 threads: 0 working, 2 blocked.\n");
}

TEST(a_cycle_that_a_second_look_does_not_bear_out_is_contention)
{
    struct snapshot_thread *left = add_cycle();
    for (left->second_look = LOOK_NOT_TAKEN; left->second_look < LOOK_STOOD_STILL;
         left->second_look++)
        assert_verdict(0, "2 threads wait in take; no owner was seen.\n"
                          "  waiting for 2 different mutexes\n"
                          "  called from run\n"
                          "  the lock changes hands, so this is contention\n"
                          "Of 2 threads: 2 working.\n");
}

TEST(only_the_first_few_deadlocks_are_spelt_out)
{
    for (pid_t tid = 11; tid <= 16; tid++)
        locker(tid, "w", "a", tid);
#define SELF(tid)                                                 \
    "Deadlock: a thread waits for a lock that it holds itself.\n" \
    "  w (tid " #tid ") waits in take for mutex a held by itself\n"
    assert_verdict(6, SELF(11) SELF(12) SELF(13)
                          SELF(14) "And 2 more like these; --json lists them all.\n" UNTIMED);
}

TEST(a_cycle_through_a_child_and_a_file_lock)
{
    struct snapshot_thread *parent = app_thread(APP, "app", "main;wait4");
    held_by(waits(parent, "wait4", WAITS_CHILD, ON_CHILDREN), 20, 20)->children.count = 1;
    struct snapshot_thread *child = outsider(20, "flock", "flock /x true");
    held_by(waits_on_file(child, "flock", WAITS_FILE_LOCK, FILE_OTHER, "/x"), APP, APP);
    confirm(parent);
    confirm(child);
    assert_verdict(
        1, "Deadlock: 2 threads wait for each other.\n"
           "  app (pid 10) waits in main for its child flock (pid 20)\n"
           "  flock (pid 20: flock /x true) waits for a lock on /x held by app (pid 10)\n" UNTIMED);
}

TEST(a_queue_leads_to_its_holder)
{
    sleeps(app_thread(11, "flusher", "run;flush;nanosleep"));
    for (pid_t tid = 12; tid <= 14; tid++)
        locker(tid, "w", "log", 11);
    assert_verdict(0, "3 threads wait in take for mutex log held by flusher (tid 11), which waits "
                      "in flush for a sleep to end.\n"
                      "Of 4 threads: 0 working, 4 blocked.\n");
}

TEST(a_queue_in_several_places_names_none)
{
    app_thread(11, "holder", "run;compute");
    locker(12, "w", "log", 11);
    locker(13, "w", "log", 11)->stack = stack_at("run;rotate;pthread_mutex_lock", 0);
    assert_verdict(
        0, "2 threads wait for mutex log held by holder (tid 11), which is running in compute.\n"
           "Of 3 threads: 1 working, 2 blocked.\n");
}

TEST(a_long_chain_is_told_from_its_end)
{
    locker(11, "first", "a", 12);
    locker(12, "second", "b", 13);
    app_thread(13, "third", "run;compute");
    assert_verdict(0, "first (tid 11) waits behind third (tid 13), which is running in compute.\n"
                      "  first (tid 11) waits in take for mutex a held by second (tid 12)\n"
                      "  second (tid 12) waits in take for mutex b held by third (tid 13)\n"
                      "Of 3 threads: 1 working, 2 blocked.\n");
}

TEST(a_holder_that_was_seen_waiting_has_just_got_the_lock)
{
    locker(11, "w", "a", 12);
    wait_mark_over(&locker(12, "winner", "b", 11)->wait);
    assert_verdict(0, "w (tid 11) waits in take for mutex a held by winner (tid 12), which has "
                      "just got a lock that it waited for.\n"
                      "Of 2 threads: 1 working, 1 blocked.\n");
}

TEST(an_owner_does_not_wait_for_the_mutex_that_it_was_handed)
{
    locker(11, "w", "a", 12);
    waits_on_futex(app_thread(12, "winner", "take;pthread_mutex_lock"), WAITS_MUTEX, "a");
    assert_verdict(0, "2 threads wait in take for mutex a held by winner (tid 12), which has "
                      "just got a lock that it waited for.\n"
                      "  the lock changes hands, so this is contention\n"
                      "Of 2 threads: 1 working, 1 blocked.\n");
}

TEST(readers_are_counted_and_a_writer_is_named)
{
    struct wait *wait =
        waits_on_futex(app_thread(11, "w", "put;pthread_rwlock_wrlock"), WAITS_RWLOCK, "table");
    wait->futex.offset = 0x40;
    wait->futex.readers = 2;
    app_thread(12, "other", "scan");
    assert_verdict(0, "w (tid 11) waits in put; no owner is recorded.\n"
                      "  waiting for rwlock table+0x40 held by 2 readers\n"
                      "Of 2 threads: 1 working, 1 blocked.\n");
    held_by(wait, APP, 12)->futex.readers = 0;
    assert_verdict(0, "w (tid 11) waits in put for rwlock table+0x40 held for writing by other "
                      "(tid 12), which is running in scan.\n"
                      "Of 2 threads: 1 working, 1 blocked.\n");
}

TEST(python_locks_come_with_advice)
{
    for (pid_t tid = 11; tid <= 12; tid++) {
        struct snapshot_thread *thread = app_thread(
            tid, "python3",
            "python3.11`PyEval_EvalCode;python3.11`PyThread_acquire_lock_timed;libc.so.6`sem_wait");
        struct wait *wait = waits_on_futex(thread, WAITS_RUNTIME_LOCK, "");
        wait->futex.address += tid;
        wait->futex.runtime = snapshot_string(scene, "Python");
    }
    assert_verdict(
        0, "2 threads wait in PyThread_acquire_lock_timed; no owner is recorded.\n"
           "  waiting for 2 different Python locks\n"
           "  they may hold each other's locks\n"
           "Every thread waits with no timeout, for something that only another of them or a "
           "signal can do.\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_cycle_is_told_from_its_lowest_tid),
        SCENE_TEST(threads_behind_a_cycle_are_counted),
        SCENE_TEST(a_timed_wait_behind_a_cycle_is_not_stuck),
        SCENE_TEST(a_wait_that_woke_behind_a_cycle_keeps_its_holder),
        SCENE_TEST(a_deadlock_that_began_during_the_watch_is_blocked),
        SCENE_TEST(a_thread_waits_for_its_own_lock),
        SCENE_TEST(the_waiters_of_an_abandoned_lock_are_one_deadlock),
        SCENE_TEST(an_owner_that_may_be_out_of_sight_proves_nothing),
        SCENE_TEST(a_cycle_with_a_timeout_is_no_deadlock),
        SCENE_TEST(a_cycle_that_a_second_look_does_not_bear_out_is_contention),
        SCENE_TEST(only_the_first_few_deadlocks_are_spelt_out),
        SCENE_TEST(a_cycle_through_a_child_and_a_file_lock),
        SCENE_TEST(a_queue_leads_to_its_holder),
        SCENE_TEST(a_queue_in_several_places_names_none),
        SCENE_TEST(a_long_chain_is_told_from_its_end),
        SCENE_TEST(a_holder_that_was_seen_waiting_has_just_got_the_lock),
        SCENE_TEST(an_owner_does_not_wait_for_the_mutex_that_it_was_handed),
        SCENE_TEST(readers_are_counted_and_a_writer_is_named),
        SCENE_TEST(python_locks_come_with_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
