// What proves a deadlock, and what leaves a doubt.
#include "tests/pmp/hang/scene.h"

enum { WAITER = 11, PARTNER = 12, BYSTANDER = 13 };

// What the waiter waits for.
enum shape { OWN_LOCK, ABANDONED_LOCK, CYCLE_OF_LOCKS, OWN_FILE_LOCK, CHILD_BEHIND_LOCK };

// What one more thread of the process does.
enum bystander {
    NOBODY,
    RUNS,
    SLEEPS,
    READS,
    PAUSES,
    JOINS,
    IDLES,
    IDLES_TIMED,
    AWAITS_POST,
    UNREAD
};

enum fact {
    CHECKED = 1 << 0,
    SHARED = 1 << 1,
    VAGUE_ID = 1 << 2,
    HANDLER = 1 << 3,
    TIMER = 1 << 4,
    STOPPED = 1 << 5,
    FROZEN = 1 << 6,
    HAS_RUN = 1 << 7,
    DEAD_LEADER = 1 << 8,
    OTHER_CHILD = 1 << 9,
};

static const struct proof_case {
    enum shape shape;
    enum bystander bystander;
    unsigned facts;
    enum doubt doubt; // none is a proven deadlock
} cases[] = {
    {CYCLE_OF_LOCKS, NOBODY, 0, DOUBT_NONE},
    {CYCLE_OF_LOCKS, RUNS, HAS_RUN | HANDLER | TIMER, DOUBT_NONE},
    {CYCLE_OF_LOCKS, NOBODY, SHARED | VAGUE_ID, DOUBT_NONE},
    {CYCLE_OF_LOCKS, NOBODY, STOPPED | FROZEN, DOUBT_NONE},

    {OWN_LOCK, NOBODY, HANDLER | HAS_RUN, DOUBT_NONE},
    {OWN_LOCK, NOBODY, STOPPED, DOUBT_NONE},
    {OWN_LOCK, NOBODY, DEAD_LEADER, DOUBT_NONE},
    {OWN_LOCK, NOBODY, TIMER, DOUBT_TIMER},
    {OWN_LOCK, RUNS, 0, DOUBT_OTHER_THREAD},
    {OWN_LOCK, SLEEPS, 0, DOUBT_OTHER_THREAD},
    {OWN_LOCK, READS, 0, DOUBT_OTHER_THREAD},
    {OWN_LOCK, UNREAD, 0, DOUBT_OTHER_THREAD},
    {OWN_LOCK, PAUSES, 0, DOUBT_NONE},
    {OWN_LOCK, PAUSES, HANDLER, DOUBT_OTHER_THREAD},
    {OWN_LOCK, JOINS, HAS_RUN, DOUBT_NONE},
    {OWN_LOCK, IDLES, 0, DOUBT_NONE},
    {OWN_LOCK, IDLES, HANDLER, DOUBT_NONE},
    {OWN_LOCK, AWAITS_POST, 0, DOUBT_NONE},
    {OWN_LOCK, AWAITS_POST, HANDLER, DOUBT_OTHER_THREAD},
    {OWN_LOCK, IDLES, HAS_RUN, DOUBT_OTHER_THREAD},
    {OWN_LOCK, IDLES, FROZEN, DOUBT_OTHER_THREAD},
    {OWN_LOCK, IDLES_TIMED, 0, DOUBT_OTHER_THREAD},
    {OWN_LOCK, RUNS, CHECKED | TIMER, DOUBT_NONE},
    {OWN_LOCK, NOBODY, SHARED, DOUBT_OTHER_PROCESS},
    {OWN_LOCK, NOBODY, SHARED | CHECKED, DOUBT_NONE},
    {OWN_LOCK, NOBODY, SHARED | CHECKED | VAGUE_ID, DOUBT_OTHER_PROCESS},

    {ABANDONED_LOCK, NOBODY, 0, DOUBT_NONE},
    {ABANDONED_LOCK, JOINS, 0, DOUBT_NONE},
    {ABANDONED_LOCK, SLEEPS, 0, DOUBT_OTHER_THREAD},
    {ABANDONED_LOCK, SLEEPS, CHECKED, DOUBT_NONE},

    {OWN_FILE_LOCK, NOBODY, HANDLER, DOUBT_NONE},
    {OWN_FILE_LOCK, NOBODY, TIMER, DOUBT_TIMER},
    {OWN_FILE_LOCK, NOBODY, OTHER_CHILD, DOUBT_NONE},
    {OWN_FILE_LOCK, NOBODY, OTHER_CHILD | HANDLER, DOUBT_SIGNAL},
    {OWN_FILE_LOCK, NOBODY, STOPPED, DOUBT_HALTED},
    {OWN_FILE_LOCK, NOBODY, FROZEN, DOUBT_HALTED},
    {CHILD_BEHIND_LOCK, NOBODY, HANDLER, DOUBT_NONE},
    {CHILD_BEHIND_LOCK, NOBODY, TIMER, DOUBT_TIMER},
    {CHILD_BEHIND_LOCK, NOBODY, OTHER_CHILD | HANDLER, DOUBT_SIGNAL},
    {CHILD_BEHIND_LOCK, SLEEPS, 0, DOUBT_NONE},
    {CHILD_BEHIND_LOCK, SLEEPS, HANDLER, DOUBT_SIGNAL},
    {CHILD_BEHIND_LOCK, NOBODY, STOPPED, DOUBT_HALTED},
};

static void waits_for_file_lock(struct snapshot_thread *thread)
{
    held_by(waits_on_file(thread, "flock", WAITS_FILE_LOCK, FILE_OTHER, "/x"), APP, WAITER);
    confirm(thread);
}

static struct snapshot_thread *add_waiter(enum shape shape)
{
    if (shape == CYCLE_OF_LOCKS)
        locker(PARTNER, "partner", "b", WAITER)->wait.is_unchecked = true;
    if (shape <= CYCLE_OF_LOCKS)
        return locker(WAITER, "w", "a",
                      shape == OWN_LOCK         ? WAITER
                      : shape == ABANDONED_LOCK ? EXITED
                                                : PARTNER);
    struct snapshot_thread *waiter = app_thread(WAITER, "w", "run");
    waits_for_file_lock(shape == OWN_FILE_LOCK ? waiter : outsider(20, "flock", "flock /x"));
    if (shape == CHILD_BEHIND_LOCK)
        held_by(waits(waiter, "wait4", WAITS_CHILD, ON_CHILDREN), 20, 20);
    confirm(waiter);
    return waiter;
}

static void add_bystander(enum bystander doing)
{
    app()->thread_count += doing == UNREAD;
    if (doing == NOBODY || doing == UNREAD)
        return;
    struct snapshot_thread *thread = app_thread(BYSTANDER, "bystander", "serve");
    if (doing == SLEEPS)
        sleeps(thread);
    if (doing == READS)
        waits_on_file(thread, "read", WAITS_PIPE, FILE_PIPE, "pipe:[4]");
    if (doing == PAUSES)
        waits(thread, PAUSE_CALL, WAITS_SIGNAL, ON_EVENT);
    if (doing == IDLES || doing == IDLES_TIMED)
        waits_on_futex(thread, WAITS_CONDITION, "work")->is_timed = doing == IDLES_TIMED;
    if (doing == AWAITS_POST)
        waits_on_futex(thread, WAITS_SEMAPHORE, "reload");
    if (doing == JOINS) {
        held_by(waits(thread, "futex", WAITS_JOIN, ON_FUTEX), APP, WAITER);
        confirm(thread);
    }
}

static void write_case(const struct proof_case *row)
{
    struct snapshot_thread *waiter = add_waiter(row->shape);
    add_bystander(row->bystander);
    waiter->wait.is_unchecked = waiter->wait.kind == WAITS_MUTEX && !(row->facts & CHECKED);
    waiter->wait.is_shared = row->facts & SHARED;
    waiter->wait.has_vague_id = row->facts & VAGUE_ID;
    waiter->wait.has_other_child = row->facts & OTHER_CHILD;
    waiter->state = row->facts & STOPPED ? STATE_STOPPED : STATE_SLEEPING;
    app()->catches_any_signal = row->facts & (HANDLER | TIMER);
    app()->catches_timer = row->facts & TIMER;
    app()->is_frozen = row->facts & FROZEN;
    app()->cpu_after_ns = row->facts & HAS_RUN ? 1 : 0;
    app()->has_dead_leader = row->facts & DEAD_LEADER;
    app()->thread_count += app()->has_dead_leader;
}

TEST(each_case_is_proven_or_has_its_doubt)
{
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        begin_scene(NULL);
        write_case(&cases[i]);
        struct judgement *judged = judge_snapshot(scene);
        enum doubt doubt = judgement_thread(judged, WAITER)->doubt;
        size_t deadlocks = judged->deadlocks.len;
        judgement_destroy(judged);
        end_scene(NULL);
        if (doubt != cases[i].doubt || deadlocks != (doubt == DOUBT_NONE))
            fail_msg("case %zu: doubt %d and %zu deadlocks", i, doubt, deadlocks);
    }
}

TEST(a_doubt_is_told_in_place_of_a_deadlock)
{
    add_waiter(OWN_LOCK)->wait.is_unchecked = true;
    add_bystander(SLEEPS);
    assert_verdict(0, "w (tid 11) waits in take for mutex a held by itself.\n"
                      "Possibly stuck for good, but another thread can still run, and any thread "
                      "can unlock such a lock.\n"
                      "Of 2 threads: 0 working, 2 blocked.\n");
}

TEST(a_thread_that_may_go_on_may_unlock_another_mutex)
{
    add_waiter(OWN_FILE_LOCK)->state = STATE_STOPPED;
    locker(PARTNER, "partner", "b", PARTNER)->wait.is_unchecked = true;
    CLEANUP(judgement_destroy_at_exit) struct judgement *judged = judge_snapshot(scene);
    assert_int_equal(judged->deadlocks.len, 0);
    assert_int_equal(judgement_thread(judged, PARTNER)->doubt, DOUBT_OTHER_THREAD);
}

TEST(a_refused_mutex_is_told_with_those_that_may_be_of_its_cycle)
{
    struct snapshot_thread *refused = app_thread(PARTNER, "partner", "run;take;pthread_mutex_lock");
    waits(refused, "futex", WAITS_MUTEX, ON_FUTEX)->is_refused = true;
    confirm(refused);
    locker(WAITER, "w", "a", PARTNER)->wait.inherits_priority = true;
    locker(BYSTANDER, "bystander", "plain", WAITER);
    assert_verdict(1,
                   "Deadlock: the kernel found a cycle of priority-inheritance mutexes, or one "
                   "whose owner has exited.\n"
                   "  partner (tid 12) waits in take for a mutex that the kernel has refused it\n"
                   "  w (tid 11) waits in take for mutex a held by partner (tid 12)\n"
                   "1 more thread is stuck behind that.\n"
                   "Every thread waits with no timeout.\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_is_proven_or_has_its_doubt),
        SCENE_TEST(a_doubt_is_told_in_place_of_a_deadlock),
        SCENE_TEST(a_thread_that_may_go_on_may_unlock_another_mutex),
        SCENE_TEST(a_refused_mutex_is_told_with_those_that_may_be_of_its_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
