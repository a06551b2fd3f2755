// The words for each kind of wait, and the whole of the text and the JSON.
#include "pmp/hang/report/describe_wait.h"
#include "pmp/hang/report/write_json.h"
#include "pmp/hang/report/write_text.h"
#include "tests/pmp/hang/scene.h"

// The wait of the scene's first thread, and its timeout in brackets.
static void assert_words(const char *expected)
{
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(scene);
    CLEANUP(text_deinit) struct text words = {0};
    describe_wait(&words, scene, &judgement->threads.data[0], false);
    text_printf(&words, " [");
    describe_timeout(&words, &judgement->threads.data[0].wait);
    text_printf(&words, "]");
    assert_string_equal(text_str(&words), expected);
}

static char *written(bool as_json, int columns)
{
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(scene);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (as_json)
        dump_write_json(judgement, out);
    else
        dump_write_text(judgement, out, columns, false);
    fclose(out);
    return text;
}

TEST(files_and_sockets)
{
    struct snapshot_thread *thread = app_thread(APP, "app", "main");
    waits_on_file(thread, "recvfrom", WAITS_SOCKET, FILE_UDP, "[::1]:5")->files[0].peer =
        snapshot_string(scene, "[::1]:6");
    assert_words("to read from UDP [::1]:5 -> [::1]:6 []");
    waits_on_file(thread, "read", WAITS_FILE, FILE_CLOSED, "");
    assert_words("to read from descriptor 3 []");
    waits_on_file(thread, "splice", WAITS_PIPE, FILE_FIFO, "/f\n");
    assert_words("in splice on FIFO /f  [no timeout]");
    waits_on_file(thread, "connect", WAITS_CONNECT, FILE_TCP, "1.2.3.4:5");
    assert_words("to connect TCP 1.2.3.4:5 []");
    struct wait *wait = waits_on_file(thread, "connect", WAITS_CONNECT, FILE_UNIX_SOCKET, "@bus");
    wait->object = ON_PATH;
    wait->is_from_memory = true;
    assert_words("to connect to Unix socket @bus []");
    wait_mark_over(wait);
    assert_words("in connect []");
}

TEST(a_poll_names_its_first_few_files)
{
    struct wait *wait =
        waits_on_file(app_thread(APP, "app", "main"), "ppoll", WAITS_POLL, FILE_OTHER, "/a");
    wait->files[1] = wait->files[2] = wait->files[0];
    wait->file_count = 0;
    assert_words("for events [no timeout]");
    wait->file_count = 500;
    assert_words("for events on /a, /a, /a and 497 more [no timeout]");
    wait->file_count = 501;
    assert_words("for events on /a, /a, /a and hundreds more [no timeout]");
}

TEST(other_waits)
{
    struct snapshot_thread *thread = app_thread(APP, "app", "main");
    waits(thread, "semop", WAITS_SEMAPHORE, ON_SEMAPHORE_SET)->semaphore_set = 7;
    assert_words("for System V semaphore set 7 [no timeout]");
    waits(thread, "", WAITS_OTHER, ON_UNKNOWN);
    assert_words("in the kernel, outside any system call (as in a page fault) []");
    thread->blocked.call.number = 9999;
    assert_words("in system call 9999 []");
    waits(thread, "wait4", WAITS_CHILD, ON_CHILDREN);
    assert_words("for a child [no timeout]");
    struct wait *join = waits_on_futex(thread, WAITS_JOIN, "");
    assert_words("to join a thread [no timeout]");
    for (pid_t pid = 21; pid <= 25; pid++)
        held_by(join, pid, 0);
    assert_words("to join pid 21, pid 22, pid 23 and 2 more [no timeout]");
}

TEST(timeouts)
{
    struct wait *wait = sleeps(app_thread(APP, "app", "main"));
    assert_words("for a sleep to end [timeout 5 s]");
    wait->timeout_s = 0.002;
    assert_words("for a sleep to end [timeout 0.002 s]");
    wait->timeout_s = 0.42;
    wait->is_deadline = true;
    assert_words("for a sleep to end [0.4 s left]");
    wait->timeout_s = -1;
    assert_words("for a sleep to end [with a timeout]");
}

TEST(groups_are_ranked_by_their_evidence)
{
    sleeps(app_thread(11, "idle", "a"));
    app_thread(12, "working", "b");
    waits_on_file(app_thread(13, "obstructed", "c"), "write", WAITS_PIPE, FILE_PIPE, "pipe:[4]");
    locker(14, "queued", "log", 16);
    app_thread(15, "disk", "d")->state = STATE_DISK;
    sleeps(app_thread(16, "holder", "e"));
    locker(17, "deadlocked", "own", 17);
    CLEANUP(judgement_destroy_at_exit) struct judgement *judgement = judge_snapshot(scene);
    assert_int_equal(judgement->groups.len, 7);
    pid_t tid = 17;
    vec_each(group, &judgement->groups)
        assert_int_equal(group->threads.data[0]->seen->tid, tid--);
}

TEST(the_text_has_the_verdict_and_then_each_group)
{
    app_thread(11, "holder", "");
    for (pid_t tid = 12; tid <= 14; tid++)
        locker(tid, "w", "log", 11)->stack = stack_at("take", 0);
    CLEANUP(free_ptr) char *text = written(false, 50);
    assert_string_equal(text, "3 threads wait in take for mutex log held by\n"
                              "    holder (tid 11), which is running.\n"
                              "Of 4 threads: 1 working, 3 blocked.\n\n"
                              "One look at pid 10 (./app --serve)\n\n"
                              "1 thread: working, holding a lock that is waited\n    for\n"
                              "  holder (tid 11)\n"
                              "    (its stack could not be read)\n\n"
                              "3 threads in take: blocked\n"
                              "  w (tids 12-14)\n"
                              "  waiting for mutex log held by holder (tid 11)\n"
                              "      [futex, no timeout]\n"
                              "    take                                          app\n");
}

TEST(the_json_has_a_runtimes_own_name_for_its_lock)
{
    waits_on_futex(app_thread(APP, "app", ""), WAITS_RUNTIME_LOCK, "gil")->futex.runtime =
        snapshot_string(scene, "Python");
    CLEANUP(free_ptr) char *json = written(true, 0);
    assert_non_null(strstr(json,
                           "\"wait\":{\"kind\":\"python_lock\",\"detail\":\"waits for Python "
                           "lock gil\",\"timed\":false,\"timeout_s\":null,\"doubt\":null,"
                           "\"holders\":[],\"lock\":null,\"inferred\":false,\"sockets\":[]}"));
}

TEST(the_json_leaves_out_holders_that_a_second_look_did_not_find)
{
    struct snapshot_thread *thread = locker(APP, "app", "a", APP);
    CLEANUP(free_ptr) char *proven = written(true, 0);
    assert_non_null(strstr(proven, "\"deadlocks\":[[10]]"));
    assert_non_null(strstr(proven, "\"holders\":[{\"pid\":10,\"tid\":10}]"));
    thread->second_look = LOOK_DIFFERED;
    CLEANUP(free_ptr) char *refuted = written(true, 0);
    assert_non_null(strstr(refuted, "\"deadlocks\":[]"));
    assert_non_null(strstr(refuted, "\"holders\":[]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(files_and_sockets),
        SCENE_TEST(a_poll_names_its_first_few_files),
        SCENE_TEST(other_waits),
        SCENE_TEST(timeouts),
        SCENE_TEST(groups_are_ranked_by_their_evidence),
        SCENE_TEST(the_text_has_the_verdict_and_then_each_group),
        SCENE_TEST(the_json_has_a_runtimes_own_name_for_its_lock),
        SCENE_TEST(the_json_leaves_out_holders_that_a_second_look_did_not_find),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
