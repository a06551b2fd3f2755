// Which of a thread's samples is shown, and what its frames say of a futex.
#include "pmp/hang/gather/futex_use.h"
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

TEST(frames_confirm_or_overrule_what_a_futex_looked_like)
{
    static const struct {
        const char *stack;
        enum wait_kind by_memory, expected;
    } cases[] = {
        {"", WAITS_MUTEX, WAITS_MUTEX},
        {"app+0x10;app+0x20", WAITS_MUTEX, WAITS_MUTEX},
        {"main;pthread_mutex_lock;__lll_lock_wait", WAITS_MUTEX, WAITS_MUTEX},
        {"main;own_lock", WAITS_MUTEX, WAITS_FUTEX},
        {"main;libc.so.6`syscall", WAITS_MUTEX, WAITS_FUTEX},
        {"main;ld-musl-x86_64.so.1`__lockfile", WAITS_MUTEX, WAITS_STDIO_LOCK},
        {"main;std::sys::Mutex::lock_contended", WAITS_MUTEX, WAITS_LOCK},
        {"runtime.lock2;runtime.futex", WAITS_MUTEX, WAITS_LOCK},
        {"main;pthread_mutex_lock;__lll_lock_wait", WAITS_FUTEX, WAITS_MUTEX},
        {"main;malloc;__lll_lock_wait_private", WAITS_FUTEX, WAITS_LOCK},
        {"main;pthread_cond_timedwait;futex_wait", WAITS_FUTEX, WAITS_CONDITION},
        {"main;std::sys::Condvar::wait;syscall", WAITS_FUTEX, WAITS_CONDITION},
        {"main;__cxa_guard_acquire;syscall", WAITS_FUTEX, WAITS_ONCE},
        {"take_gil;pthread_cond_timedwait", WAITS_FUTEX, WAITS_RUNTIME_LOCK},
        {"ObjectMonitor::EnterI;PlatformEvent::park;pthread_cond_wait", WAITS_FUTEX, WAITS_LOCK},
        {"pthread_once;load;get;sem_wait", WAITS_FUTEX, WAITS_SEMAPHORE},
        {"pthread_once;load;get;syscall", WAITS_FUTEX, WAITS_FUTEX},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct snapshot_thread *thread = app_thread(APP + (pid_t)i, "w", cases[i].stack);
        struct wait *wait = waits_on_futex(thread, cases[i].by_memory, "");
        if (cases[i].by_memory == WAITS_MUTEX)
            held_by(wait, APP, APP)->is_certain = true;
        futex_use_identify(scene, thread);
        bool keeps_owner = cases[i].by_memory == WAITS_MUTEX && cases[i].expected == WAITS_MUTEX;
        if (wait->kind != cases[i].expected || wait->is_certain != keeps_owner ||
            wait->holders.len != keeps_owner)
            fail_msg("%s: a %s with %zu holders", cases[i].stack, wait_traits[wait->kind].name,
                     wait->holders.len);
        assert_string_equal(snapshot_text(scene, wait->futex.runtime),
                            wait->kind == WAITS_RUNTIME_LOCK ? "Python" : "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_thread_that_is_back_in_its_usual_wait_is_shown_there),
        SCENE_TEST(a_thread_that_now_waits_elsewhere_is_shown_as_it_ran),
        SCENE_TEST(a_running_thread_does_not_get_the_stack_of_an_earlier_wait),
        SCENE_TEST(frames_confirm_or_overrule_what_a_futex_looked_like),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
