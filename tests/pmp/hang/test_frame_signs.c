// What the names in a stack say of its thread's wait.
#include "pmp/hang/gather/futex_use.h"
#include "pmp/hang/gather/refused_mutex.h"
#include "tests/pmp/hang/scene.h"

static bool is_refusal(const char *call, const char *stack)
{
    struct snapshot_thread thread = {.stack = stack_at(stack, 0),
                                     .blocked.sp = 0x7000,
                                     .blocked.call.number = syscall_number(call)};
    return refused_mutex_shows_in_stack(NULL, scene->profile, &thread);
}

TEST(an_older_glibc_pauses_after_a_refusal)
{
    assert_true(is_refusal(PAUSE_CALL, "take;__pthread_mutex_lock_full;__pause_nocancel"));
    assert_true(is_refusal(PAUSE_CALL, "wait;__pthread_mutex_cond_lock_full;__pause_nocancel"));
    assert_false(is_refusal("futex", "take;__pthread_mutex_lock_full"));
    assert_false(is_refusal(PAUSE_CALL, "take;__pthread_mutex_lock_full;__restore_rt;pause"));
    assert_false(is_refusal(PAUSE_CALL, "main;pause"));
    assert_false(is_refusal(PAUSE_CALL, ""));
}

TEST(a_semaphore_that_looks_like_an_rwlock_has_no_owner)
{
    struct snapshot_thread *thread = app_thread(APP, "w", "run;libc.so.6`sem_wait");
    held_by(waits_on_futex(thread, WAITS_RWLOCK, "slots"), APP, APP);
    confirm(thread);
    futex_use_identify(scene, thread);
    assert_int_equal(thread->wait.kind, WAITS_SEMAPHORE);
    assert_true(!thread->wait.is_certain && !thread->wait.holders.len);
}

static enum wait_kind kind_of_futex(const char *stack)
{
    struct snapshot_thread thread = {.stack = stack_at(stack, 0), .wait.kind = WAITS_FUTEX};
    futex_use_identify(scene, &thread);
    return thread.wait.kind;
}

TEST(rusts_once_is_told_from_a_wait_inside_its_initialiser)
{
    assert_int_equal(kind_of_futex("run;std::sys::sync::once::futex::Once::call;syscall"),
                     WAITS_ONCE);
    assert_int_equal(kind_of_futex("run;<std::sys::sync::once::futex::Once>::wait;syscall"),
                     WAITS_ONCE);
    assert_int_equal(
        kind_of_futex("run;std::sync::once::Once::call_inner;std::thread::park;syscall"),
        WAITS_ONCE);
    assert_int_equal(kind_of_futex("run;std::sys::sync::once::futex::Once::call;std::sync::once::"
                                   "Once::call_once::{{closure}};"
                                   "std::thread::park;syscall"),
                     WAITS_FUTEX);
    assert_int_equal(kind_of_futex("run;core::ops::function::FnOnce::call_once;syscall"),
                     WAITS_FUTEX);
}

TEST(a_timed_lock_that_was_refused_proves_nothing)
{
    struct snapshot_thread *thread = app_thread(APP, "w", "run;libc.so.6`pthread_mutex_timedlock");
    waits_on_futex(thread, WAITS_FUTEX, "zero")->is_timed = true;
    thread->blocked.sp = thread->wait.futex.address - 80;
    futex_use_identify(scene, thread);
    assert_true(thread->wait.is_refused && !thread->wait.is_certain);
    thread->wait.kind = WAITS_FUTEX;
    thread->blocked.call.arguments[2] = 2;
    futex_use_identify(scene, thread);
    assert_false(thread->wait.is_refused);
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
        SCENE_TEST(an_older_glibc_pauses_after_a_refusal),
        SCENE_TEST(a_semaphore_that_looks_like_an_rwlock_has_no_owner),
        SCENE_TEST(rusts_once_is_told_from_a_wait_inside_its_initialiser),
        SCENE_TEST(a_timed_lock_that_was_refused_proves_nothing),
        SCENE_TEST(frames_confirm_or_overrule_what_a_futex_looked_like),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
