// Reading a wait from a call's arguments and a fake target's memory.
//
// The locks are real ones of the libc that this test runs on, taken by the test itself.
#include "pmp/hang/gather/arguments.h"
#include "pmp/runtime/glibc_lock.h"
#include "pmp/target/fake.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CALL(name, ...) (&(struct syscall){syscall_number(name), {__VA_ARGS__}})

enum { UNMAPPED = 0x1000, CONTENDED = 2, THREAD_RECORD_SIZE = 0x700 };

static struct fake_target fake;
static const struct target *const target = &fake.target;

static int create_target(__attribute__((unused)) void **state)
{
    fake_target_init(&fake, 4096);
    return 0;
}

static int destroy_target(__attribute__((unused)) void **state)
{
    fake_target_deinit(&fake);
    return 0;
}

#define TARGET_TEST(name) cmocka_unit_test_setup_teardown(name, create_target, destroy_target)

// The target gets the object at the address that it has here.
static uint64_t share(const void *object, size_t size)
{
    fake_target_map(&fake,
                    (struct fake_region){.addr = (uintptr_t)object, .content = {object, size}});
    return (uintptr_t)object;
}

#define SHARE(object) share(&(object), sizeof(object))

static struct glibc_lock read_lock(uint64_t futex, int operation, uint32_t value)
{
    return glibc_lock_read(target, CALL("futex", futex, operation, value));
}

static void take_mutex(pthread_mutex_t *mutex, int type, int sharing, int robustness)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setpshared(&attributes, sharing);
    pthread_mutexattr_setrobust(&attributes, robustness);
    assert_int_equal(pthread_mutex_init(mutex, &attributes), 0);
    assert_int_equal(pthread_mutex_lock(mutex), 0);
}

TEST(each_type_of_mutex_gives_its_owner)
{
    static const int types[] = {PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
                                PTHREAD_MUTEX_ERRORCHECK};
    for (size_t i = 0; i < ARRAY_LEN(types); i++) {
        pthread_mutex_t mutex;
        take_mutex(&mutex, types[i], PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
        struct glibc_lock lock = read_lock(SHARE(mutex), FUTEX_WAIT_PRIVATE, CONTENDED);
        assert_int_equal(lock.kind, USE_MUTEX);
        assert_int_equal(lock.inner_tid, gettid());
        assert_true(lock.has_owner && !lock.is_shared && !lock.inherits_priority);
        assert_int_equal(lock.is_unchecked, types[i] == PTHREAD_MUTEX_NORMAL);
        pthread_mutex_unlock(&mutex);
        assert_int_equal(read_lock(SHARE(mutex), FUTEX_WAIT_PRIVATE, CONTENDED).kind, USE_UNKNOWN);
    }
}

TEST(a_mutex_that_is_changing_hands_is_no_other_lock)
{
    struct {
        uint64_t before;
        pthread_mutex_t mutex;
        uint64_t after;
    } memory = {0};
    take_mutex(&memory.mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
    SHARE(memory);
    uint64_t addr = (uintptr_t)&memory.mutex;
    memory.mutex.__data.__lock = CONTENDED;
    assert_int_equal(read_lock(addr, FUTEX_WAIT_PRIVATE, CONTENDED).kind, USE_MUTEX);
    // Its new owner has written its id, and has yet to count itself.
    memory.mutex.__data.__nusers = 0;
    assert_int_equal(read_lock(addr, FUTEX_WAIT_PRIVATE, CONTENDED).kind, USE_UNKNOWN);
}

TEST(a_robust_mutex_can_be_unlocked_only_by_its_owner)
{
    pthread_mutex_t mutex;
    take_mutex(&mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_PROCESS_SHARED, PTHREAD_MUTEX_ROBUST);
    struct glibc_lock lock = read_lock(SHARE(mutex), FUTEX_WAIT, gettid() | FUTEX_WAITERS);
    pthread_mutex_unlock(&mutex);
    assert_int_equal(lock.kind, USE_MUTEX);
    assert_int_equal(lock.inner_tid, gettid());
    assert_true(lock.is_shared && !lock.is_unchecked);
}

TEST(a_call_that_glibc_would_not_make_is_for_no_mutex)
{
    pthread_mutex_t mutex;
    take_mutex(&mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
    uint64_t addr = SHARE(mutex);
    assert_int_equal(read_lock(addr, FUTEX_WAIT_BITSET_PRIVATE, CONTENDED).kind, USE_UNKNOWN);
    assert_int_equal(read_lock(addr, FUTEX_WAIT, CONTENDED).kind, USE_UNKNOWN);
    assert_int_equal(read_lock(addr, FUTEX_WAIT_PRIVATE, 1).kind, USE_UNKNOWN);
    assert_int_equal(read_lock(UNMAPPED, FUTEX_WAIT_PRIVATE, CONTENDED).kind, USE_UNKNOWN);
    pthread_mutex_unlock(&mutex);
}

TEST(an_rwlock_gives_its_writer_from_either_futex)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    assert_int_equal(pthread_rwlock_wrlock(&rwlock), 0);
    uint64_t addr = SHARE(rwlock);
    const unsigned *futexes[] = {&rwlock.__data.__wrphase_futex, &rwlock.__data.__writers_futex};
    for (size_t i = 0; i < ARRAY_LEN(futexes); i++) {
        struct glibc_lock lock = read_lock((uintptr_t)futexes[i], FUTEX_WAIT_BITSET_PRIVATE, 3);
        assert_int_equal(lock.kind, USE_RWLOCK);
        assert_int_equal(lock.address, addr);
        assert_int_equal(lock.inner_tid, gettid());
    }
    pthread_rwlock_unlock(&rwlock);
}

TEST(an_rwlock_counts_its_readers)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    assert_int_equal(pthread_rwlock_rdlock(&rwlock) | pthread_rwlock_rdlock(&rwlock), 0);
    // A writer does this before it waits for them.
    rwlock.__data.__readers |= 2;
    rwlock.__data.__writers_futex = 1;
    uint64_t futex = SHARE(rwlock) + offsetof(pthread_rwlock_t, __data.__wrphase_futex);
    struct glibc_lock lock = read_lock(futex, FUTEX_WAIT_BITSET_PRIVATE, 2);
    assert_int_equal(lock.kind, USE_RWLOCK);
    assert_int_equal(lock.readers, 2);
    assert_false(lock.has_owner);
}

// The layout before glibc 2.25, as ints.
enum {
    OLD_READERS = 1,
    OLD_READERS_FUTEX,
    OLD_WRITERS_FUTEX,
    OLD_QUEUED_READERS,
    OLD_QUEUED_WRITERS,
    OLD_WRITER,
    OLD_SHARING,
    OLD_INTS = 14
};

TEST(an_old_glibcs_rwlock_gives_its_writer)
{
    _Alignas(8) uint32_t ints[OLD_INTS] = {[OLD_WRITERS_FUTEX] = 7,
                                           [OLD_QUEUED_READERS] = 1,
                                           [OLD_QUEUED_WRITERS] = 2,
                                           [OLD_WRITER] = 4711};
    uint64_t addr = SHARE(ints);
    uint64_t readers = (uintptr_t)&ints[OLD_READERS_FUTEX],
             writers = (uintptr_t)&ints[OLD_WRITERS_FUTEX];
    const struct glibc_lock locks[] = {
        read_lock(readers, FUTEX_WAIT_PRIVATE, 0),
        read_lock(writers, FUTEX_WAIT_PRIVATE, 7),
        glibc_lock_read(target, CALL("futex", readers, FUTEX_WAIT_BITSET_PRIVATE, 0, UNMAPPED)),
    };
    for (size_t i = 0; i < ARRAY_LEN(locks); i++) {
        assert_int_equal(locks[i].kind, USE_RWLOCK);
        assert_int_equal(locks[i].address, addr);
        assert_int_equal(locks[i].inner_tid, 4711);
        assert_true(locks[i].has_owner && locks[i].is_unchecked && !locks[i].is_shared);
    }
    assert_int_equal(read_lock(writers, FUTEX_WAIT_PRIVATE, 6).kind, USE_UNKNOWN);
    assert_int_equal(read_lock(writers, FUTEX_WAIT, 7).kind, USE_UNKNOWN);
    ints[OLD_SHARING] = FUTEX_PRIVATE_FLAG;
    assert_true(read_lock(writers, FUTEX_WAIT, 7).is_shared);
    ints[OLD_QUEUED_WRITERS] = 0;
    assert_int_equal(read_lock(writers, FUTEX_WAIT, 7).kind, USE_UNKNOWN);
}

TEST(an_old_glibcs_rwlock_counts_its_readers)
{
    _Alignas(8) uint32_t ints[OLD_INTS] = {[OLD_READERS] = 3, [OLD_QUEUED_WRITERS] = 1};
    uint64_t futex = SHARE(ints) + OLD_WRITERS_FUTEX * sizeof(*ints);
    struct glibc_lock lock = read_lock(futex, FUTEX_WAIT_PRIVATE, 0);
    assert_true(lock.kind == USE_RWLOCK && lock.readers == 3 && !lock.has_owner);
    ints[OLD_WRITER] = 4711;
    assert_int_equal(read_lock(futex, FUTEX_WAIT_PRIVATE, 0).kind, USE_UNKNOWN);
}

TEST(a_stdio_lock_gives_its_owner_through_the_thread_record)
{
    flockfile(stdin);
    uint64_t addr = share(stdin->_lock, 16);
    enum futex_use without_record = read_lock(addr, FUTEX_WAIT_PRIVATE, CONTENDED).kind;
    share((void *)pthread_self(), THREAD_RECORD_SIZE);
    struct glibc_lock lock = read_lock(addr, FUTEX_WAIT_PRIVATE, CONTENDED);
    funlockfile(stdin);
    assert_int_equal(without_record, USE_UNKNOWN);
    assert_int_equal(lock.kind, USE_STDIO_LOCK);
    assert_int_equal(lock.inner_tid, gettid());
}

TEST(a_join_gives_the_thread_that_is_waited_for)
{
    // The kernel wakes a joiner at this address.
    int *futex = NULL;
    if (prctl(PR_GET_TID_ADDRESS, &futex) != 0)
        skip();
    share((void *)pthread_self(), THREAD_RECORD_SIZE);
    struct glibc_lock lock = read_lock((uintptr_t)futex, FUTEX_WAIT_BITSET, gettid());
    assert_int_equal(lock.kind, USE_JOIN);
    assert_int_equal(lock.inner_tid, gettid());
}

static void assert_timeout(const struct syscall *call, bool is_timed, double seconds)
{
    struct call_timeout timeout = arguments_timeout(target, call);
    assert_int_equal(timeout.is_timed, is_timed);
    assert_false(timeout.is_deadline);
    assert_float_equal(timeout.seconds, seconds, 1e-6);
}

TEST(timeouts_that_are_lengths)
{
    struct timespec length = {2, 500000000}, garbage = {2, 1000000000};
    assert_timeout(CALL("epoll_pwait", 3, 0, 1, 250), true, 0.25);
    assert_timeout(CALL("epoll_pwait", 3, 0, 1, UINT32_MAX), false, -1);
    assert_timeout(CALL("ppoll", 0, 0, SHARE(length)), true, 2.5);
    assert_timeout(CALL("futex", 0, FUTEX_WAIT_PRIVATE, 0, SHARE(length)), true, 2.5);
    assert_timeout(CALL("ppoll", 0, 0, 0), false, -1);
    assert_timeout(CALL("ppoll", 0, 0, SHARE(garbage)), true, -1);
    assert_timeout(CALL("ppoll", 0, 0, UNMAPPED), true, -1);
    assert_timeout(CALL("restart_syscall", 0), true, -1);
}

TEST(a_deadline_comes_with_its_clock)
{
    struct timespec deadline = {77, 0};
    struct call_timeout timeout = arguments_timeout(
        target, CALL("clock_nanosleep", CLOCK_BOOTTIME, TIMER_ABSTIME, SHARE(deadline)));
    assert_true(timeout.is_deadline && timeout.seconds == 77 && timeout.clock == CLOCK_BOOTTIME);
    timeout = arguments_timeout(target, CALL("futex", 0, FUTEX_WAIT_BITSET, 0, SHARE(deadline)));
    assert_true(timeout.is_deadline && timeout.clock == CLOCK_MONOTONIC);
}

TEST(polled_and_selected_descriptors)
{
    struct pollfd polled[] = {{.fd = 7}, {.fd = -1}, {.fd = 4}};
    fd_set reads = {0}, writes = {0};
    FD_SET(9, &reads);
    FD_SET(30, &reads);
    FD_SET(5, &writes);
    CLEANUP(vec_deinit) fd_list fds = {0};
    arguments_polled(target, CALL("ppoll", SHARE(polled), ARRAY_LEN(polled)), &fds);
    arguments_polled(target, CALL("ppoll", UNMAPPED, UINT64_MAX), &fds);
    arguments_polled(target, CALL("pselect6", 10, SHARE(reads), SHARE(writes)), &fds);
    static const int expected[] = {7, 4, 5, 9};
    assert_int_equal(fds.len, ARRAY_LEN(expected));
    assert_memory_equal(fds.data, expected, sizeof(expected));
}

TEST(paths_and_addresses)
{
    static const char name[] = "logs/today";
    CLEANUP(free_ptr) char *path = arguments_path(target, CALL("openat", AT_FDCWD, SHARE(name)));
    assert_string_equal(path, name);
    assert_null(arguments_path(target, CALL("chdir", UNMAPPED)));

    struct sockaddr_un address = {AF_UNIX, "\0bus-and-more"};
    const struct syscall *call =
        CALL("connect", 3, SHARE(address), offsetof(struct sockaddr_un, sun_path) + 4);
    CLEANUP(free_ptr) char *abstract = arguments_unix_address(target, call);
    assert_string_equal(abstract, "@bus");
    address.sun_family = AF_INET;
    assert_null(arguments_unix_address(target, call));
}

TEST(vforks_and_lock_ranges)
{
    uint64_t flags = CLONE_VM | CLONE_VFORK;
    assert_true(arguments_ask_for_vfork(target, CALL("clone", flags)));
    assert_true(arguments_ask_for_vfork(target, CALL("clone3", SHARE(flags))));
    assert_false(arguments_ask_for_vfork(target, CALL("clone", CLONE_VM)));
    assert_false(arguments_ask_for_vfork(target, CALL("msgrcv", flags)));

    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 10, .l_len = 5};
    const struct syscall *call = CALL("fcntl", 3, F_SETLKW, SHARE(range));
    struct file_lock lock = {0};
    assert_true(arguments_lock_range(target, call, 100, 1000, &lock));
    assert_true(lock.start == 10 && lock.end == 14 && lock.is_exclusive);
    range = (struct flock){.l_type = F_RDLCK, .l_whence = SEEK_CUR, .l_start = 10, .l_len = -5};
    assert_false(arguments_lock_range(target, call, 100, 1000, &lock));
    assert_true(lock.start == 105 && lock.end == 109 && !lock.is_exclusive);
    range = (struct flock){.l_whence = SEEK_END, .l_start = -1};
    assert_false(arguments_lock_range(target, call, 100, 1000, &lock));
    assert_true(lock.start == 999 && lock.end == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TARGET_TEST(each_type_of_mutex_gives_its_owner),
        TARGET_TEST(a_mutex_that_is_changing_hands_is_no_other_lock),
        TARGET_TEST(a_robust_mutex_can_be_unlocked_only_by_its_owner),
        TARGET_TEST(a_call_that_glibc_would_not_make_is_for_no_mutex),
        TARGET_TEST(an_rwlock_gives_its_writer_from_either_futex),
        TARGET_TEST(an_rwlock_counts_its_readers),
        TARGET_TEST(an_old_glibcs_rwlock_gives_its_writer),
        TARGET_TEST(an_old_glibcs_rwlock_counts_its_readers),
        TARGET_TEST(a_stdio_lock_gives_its_owner_through_the_thread_record),
        TARGET_TEST(a_join_gives_the_thread_that_is_waited_for),
        TARGET_TEST(timeouts_that_are_lengths),
        TARGET_TEST(a_deadline_comes_with_its_clock),
        TARGET_TEST(polled_and_selected_descriptors),
        TARGET_TEST(paths_and_addresses),
        TARGET_TEST(vforks_and_lock_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
