// What dump says where no lock is involved: other processes, halted targets, work and rest.
#include "tests/pmp/hang/scene.h"

#define UNTIMED "Every thread waits with no timeout.\n"
#define ONE_BLOCKED "Of 1 thread: 0 working, 1 blocked.\n"

static struct snapshot_thread *main_thread(void)
{
    return app_thread(APP, "app", "main");
}

static struct wait *uses_pipe(struct snapshot_thread *thread, const char *call)
{
    return waits_on_file(thread, call, WAITS_PIPE, FILE_PIPE, "pipe:[4]");
}

static struct wait *awaits_child(struct snapshot_thread *thread, pid_t child)
{
    struct wait *wait = held_by(waits(thread, "wait4", WAITS_CHILD, ON_CHILDREN), child, child);
    wait->children.count = 1;
    return wait;
}

TEST(a_pipeline_is_told_from_the_one_that_holds_it_up)
{
    held_by(awaits_child(main_thread(), 20), 21, 21)->children.count = 2;
    held_by(uses_pipe(outsider(20, "seq", "seq 99"), "write"), 21, 21);
    struct wait *open =
        waits_on_file(outsider(21, "tee", "tee /f"), "openat", WAITS_FIFO_OPEN, FILE_FIFO, "/f");
    open->direction = TO_WRITE;
    open->has_no_partner = true;
    assert_verdict(
        0, "app (pid 10) waits behind tee (pid 21: tee /f), which waits to open FIFO /f for "
           "writing: nobody has it open for reading.\n"
           "  app (pid 10) waits in main for one of its children seq (pid 20) and tee (pid 21)\n"
           "  seq (pid 20: seq 99) waits to write to pipe:[4], whose other end is held by tee (pid "
           "21)\n" UNTIMED);
}

TEST(a_circle_through_a_pipe_is_not_proven)
{
    struct snapshot_thread *parent = main_thread();
    awaits_child(parent, 20);
    confirm(parent);
    held_by(uses_pipe(outsider(20, "yes", "yes"), "write"), APP, APP);
    assert_verdict(
        0,
        "app (pid 10) waits in main for its child yes (pid 20).\n"
        "  yes (pid 20) waits to write to pipe:[4], whose other end is held by app (pid 10)\n"
        "These waits form a circle, but it is not proven that nothing else can end one.\n" UNTIMED);
}

TEST(a_helpers_wait_is_told_if_its_child_is_held_up)
{
    main_thread();
    awaits_child(app_thread(11, "reaper", "reap"), 20);
    held_by(uses_pipe(outsider(20, "yes", "yes"), "write"), APP, 0);
    assert_verdict(
        0, "app (tid 10) is running in main.\n"
           "reaper (tid 11) waits behind app (pid 10), which has 2 threads.\n"
           "  reaper (tid 11) waits in reap for its child yes (pid 20)\n"
           "  yes (pid 20) waits to write to pipe:[4], whose other end is held by app (pid 10)\n"
           "Of 2 threads: 1 working, 1 blocked.\n");
}

TEST(a_runtimes_own_thread_is_told_if_a_pipe_holds_it_up)
{
    sleeps(main_thread());
    uses_pipe(app_thread(11, "VM Thread", "libjvm.so`log"), "write");
    assert_verdict(0,
                   "app (tid 10) waits in main for a sleep to end.\n"
                   "VM Thread (tid 11) waits in log to write to pipe:[4]; no process that pmp can "
                   "see is on the other side.\n"
                   "Of 2 threads: 0 working, 2 blocked.\n");
}

TEST(threads_that_can_only_wait_for_each_other_are_both_told)
{
    waits_on_futex(main_thread(), WAITS_CONDITION, "first");
    waits_on_futex(app_thread(11, "worker", "job"), WAITS_CONDITION, "second");
    assert_verdict(0, "app (tid 10) waits in main; no owner is recorded.\n"
                      "  waiting for condition variable first\n"
                      "worker (tid 11) waits in job; no owner is recorded.\n"
                      "  waiting for condition variable second\n"
                      "Every thread waits with no timeout, for something that only another of them "
                      "or a signal can do.\n");
}

TEST(a_runtimes_call_into_its_language_is_no_place)
{
    struct snapshot_thread *thread = main_thread();
    sleeps(thread);
    thread->stack = stack_at("sbcl`main;sbcl`call_into_lisp;[lisp]`sb_select", 0);
    assert_verdict(0, "app (pid 10) waits in sb_select for a sleep to end.\n" ONE_BLOCKED);
    thread->stack = stack_at("libjli.so`JavaMain;[java]`java.lang.Thread.sleep", 0);
    assert_verdict(
        0, "app (pid 10) waits in java.lang.Thread.sleep for a sleep to end.\n" ONE_BLOCKED);
}

TEST(a_pipe_with_nobody_in_sight)
{
    uses_pipe(main_thread(), "read");
    assert_verdict(0, "app (pid 10) waits in main to read from pipe:[4]; no process that pmp can "
                      "see is on the other side.\n" UNTIMED);
}

TEST(a_chain_ends_at_a_process_of_several_threads)
{
    held_by(waits_on_file(main_thread(), "flock", WAITS_FILE_LOCK, FILE_OTHER, "/x"), 20, 0);
    add_process(20, "db", "db -v")->thread_count = 8;
    assert_verdict(0, "app (pid 10) waits in main for a lock on /x held by db (pid 20: db -v), "
                      "which has 8 threads (see pmp dump -p 20).\n" UNTIMED);
}

TEST(a_child_that_is_a_zombie_has_exited)
{
    awaits_child(main_thread(), 20);
    add_process(20, "cc", "")->is_zombie = true;
    assert_verdict(
        0, "app (pid 10) waits in main for its child cc (pid 20), which has exited.\n" UNTIMED);
}

TEST(a_child_that_sleeps_will_end_the_wait)
{
    held_by(waits(main_thread(), "rt_sigsuspend", WAITS_SIGNAL, ON_EVENT), 20, 20);
    sleeps(outsider(20, "sleep", "sleep 5"));
    assert_verdict(0, "app (pid 10) waits in main for a signal, such as SIGCHLD from sleep (pid "
                      "20: sleep 5), which waits for a sleep to end.\n" ONE_BLOCKED);
}

TEST(a_child_that_cannot_be_read)
{
    awaits_child(main_thread(), 20)->children.is_vfork = true;
    outsider(20, "su", "su")->state = STATE_SLEEPING;
    assert_verdict(0, "app (pid 10) waits in main for an exec or exit by its child su (pid 20), "
                      "which is in a wait that pmp cannot see.\n" ONE_BLOCKED);
}

TEST(d_state_leads_the_verdict)
{
    sleeps(main_thread());
    struct snapshot_thread *writer = app_thread(11, "writer", "run;commit;fsync");
    waits_on_file(writer, "fsync", WAITS_FILE, FILE_OTHER, "/log");
    writer->state = STATE_DISK;
    assert_verdict(0,
                   "writer (tid 11) waits uninterruptibly in fsync on /log, called from commit.\n"
                   "  called from run\n"
                   "Of 2 threads: 0 working, 2 blocked.\n");
}

TEST(stopped_by_a_signal_or_a_tracer)
{
    main_thread()->state = STATE_STOPPED;
    assert_verdict(0, "app (pid 10) is stopped by a signal; kill -CONT 10 resumes it.\n"
                      "app (pid 10) is stopped in main.\n" ONE_BLOCKED);
    app()->tracer = add_process(20, "gdb", "gdb -p 10")->pid;
    app_thread(11, "free", "compute");
    assert_verdict(
        0, "1 of 2 threads: app (pid 10) is stopped under its tracer, gdb (pid 20: gdb -p 10).\n"
           "free (tid 11) is running in compute.\n"
           "Of 2 threads: 1 working, 1 blocked.\n");
}

TEST(frozen_is_not_d_state)
{
    struct snapshot_thread *thread = main_thread();
    waits(thread, "", WAITS_OTHER, ON_FREEZER);
    thread->state = STATE_DISK;
    app()->is_frozen = true;
    assert_verdict(
        0, "app (pid 10) is frozen by its cgroup, as by docker pause; it cannot run until thawed.\n"
           "app (pid 10) is frozen, and waits in main to be thawed.\n" ONE_BLOCKED);
}

TEST(spinning_is_running_within_a_short_stretch_of_code)
{
    struct snapshot_thread *thread = main_thread();
    add_samples(thread, 10, STATE_RUNNING, stack_at("main", 0x100));
    add_samples(thread, 10, STATE_RUNNING, stack_at("main", 0x200));
    assert_verdict(0, "app (pid 10) is spinning in main.\nOf 1 thread: 0 working, 1 spinning.\n");
    add_samples(thread, 1, STATE_RUNNING, stack_at("main", 0x201));
    assert_verdict(0, "app (pid 10) is running in main.\nOf 1 thread: 1 working.\n");
}

TEST(a_sleeper_is_blocked_waking_or_working_by_what_it_did)
{
#define SLEEPS "app (pid 10) waits in main for a sleep to end.\n"
    struct snapshot_thread *thread = main_thread();
    sleeps(thread);
    add_samples(thread, 20, STATE_SLEEPING, thread->stack);
    thread->watch.stops = 1;
    thread->watch.times_scheduled = 2;
    assert_verdict(0, SLEEPS ONE_BLOCKED);
    thread->watch.times_scheduled = 3;
    assert_verdict(0, SLEEPS "Of 1 thread: 0 working, 1 waking only to wait again.\n");
    thread->watch.cpu_ns = scene->watched_ns / 40;
    assert_verdict(0, SLEEPS "Of 1 thread: 1 working.\n");
    thread->watch.cpu_ns = 0;
    add_samples(thread, 1, STATE_SLEEPING, stack_at("main;load;read", 0));
    assert_verdict(0, SLEEPS "Of 1 thread: 1 working.\n");
}

TEST(an_idle_pool_is_told_with_the_main_thread)
{
    waits_on_file(main_thread(), "accept4", WAITS_ACCEPT, FILE_TCP, "0.0.0.0:80");
    for (pid_t tid = 11; tid <= 13; tid++)
        waits_on_futex(app_thread(tid, "w", "run;next_job;pthread_cond_wait"), WAITS_CONDITION,
                       "jobs");
    assert_verdict(0, "3 threads wait in next_job; no owner is recorded.\n"
                      "  waiting for condition variable jobs\n"
                      "  called from run\n"
                      "app (tid 10) waits in main for a connection to TCP 0.0.0.0:80.\n"
                      "Of 4 threads: 0 working, 4 blocked.\n");
}

TEST(a_few_threads_deep_in_work_come_before_many_at_rest)
{
    for (pid_t tid = 11; tid <= 15; tid++)
        waits_on_futex(app_thread(tid, "w", "run;next_job"), WAITS_CONDITION, "jobs");
    waits_on_futex(app_thread(16, "w", "run;query;open_table;acquire;wait_for"), WAITS_CONDITION,
                   "x");
    waits_on_futex(app_thread(17, "w", "run;query;open_table;acquire;wait_for"), WAITS_CONDITION,
                   "y");
    waits_on_futex(app_thread(18, "w", "run;alter;upgrade;acquire;wait_for"), WAITS_CONDITION, "z");
    app()->cpu_after_ns = 1;
    assert_verdict(0, "3 threads wait in wait_for; no owner is recorded.\n"
                      "  waiting for 3 different condition variables\n"
                      "  2 of them called from acquire < open_table < query < run\n"
                      "Of 8 threads: 0 working, 8 blocked.\n");
}

TEST(threads_on_different_sockets_are_told_by_an_example)
{
    for (pid_t tid = 11; tid <= 12; tid++)
        waits_on_file(app_thread(tid, "w", "reply"), "sendto", WAITS_SOCKET, FILE_UNIX_SOCKET, "")
            ->files[0]
            .inode = tid;
    assert_verdict(0,
                   "2 threads wait alike; w (tid 11) waits in reply to write to Unix socket:[11].\n"
                   "Of 2 threads: 0 working, 2 blocked.\n");
}

TEST(totals_count_only_the_chosen)
{
    waits_on_futex(app_thread(11, "w", ""), WAITS_SEMAPHORE, "tickets");
    app_thread(12, "other", "compute")->is_shown = false;
    snapshot_thread(scene, 12)->is_followed = false;
    assert_verdict(0, "w (tid 11) waits for semaphore tickets; no owner is recorded.\n"
                      "Every chosen thread waits with no timeout.\n");
}

TEST(an_unnamed_place_is_told_by_its_named_caller)
{
    app_thread(APP, "app", "main;app+0x5e3");
    assert_verdict(0, "app (pid 10) is running in app+0x5e3 (under main).\n"
                      "  called from main\n"
                      "Of 1 thread: 1 working.\n");
}

TEST(go_gets_a_note_on_goroutines)
{
    waits_on_futex(app_thread(APP, "app", "runtime.schedule;runtime.futex"), WAITS_FUTEX, "")
        ->is_timed = true;
    assert_verdict(0, "A blocked goroutine shows in no thread; Go's own goroutine profile lists "
                      "those.\n" ONE_BLOCKED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_pipeline_is_told_from_the_one_that_holds_it_up),
        SCENE_TEST(a_circle_through_a_pipe_is_not_proven),
        SCENE_TEST(a_helpers_wait_is_told_if_its_child_is_held_up),
        SCENE_TEST(a_runtimes_own_thread_is_told_if_a_pipe_holds_it_up),
        SCENE_TEST(threads_that_can_only_wait_for_each_other_are_both_told),
        SCENE_TEST(a_runtimes_call_into_its_language_is_no_place),
        SCENE_TEST(a_pipe_with_nobody_in_sight),
        SCENE_TEST(a_chain_ends_at_a_process_of_several_threads),
        SCENE_TEST(a_child_that_is_a_zombie_has_exited),
        SCENE_TEST(a_child_that_sleeps_will_end_the_wait),
        SCENE_TEST(a_child_that_cannot_be_read),
        SCENE_TEST(d_state_leads_the_verdict),
        SCENE_TEST(stopped_by_a_signal_or_a_tracer),
        SCENE_TEST(frozen_is_not_d_state),
        SCENE_TEST(spinning_is_running_within_a_short_stretch_of_code),
        SCENE_TEST(a_sleeper_is_blocked_waking_or_working_by_what_it_did),
        SCENE_TEST(an_idle_pool_is_told_with_the_main_thread),
        SCENE_TEST(a_few_threads_deep_in_work_come_before_many_at_rest),
        SCENE_TEST(threads_on_different_sockets_are_told_by_an_example),
        SCENE_TEST(totals_count_only_the_chosen),
        SCENE_TEST(an_unnamed_place_is_told_by_its_named_caller),
        SCENE_TEST(go_gets_a_note_on_goroutines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
