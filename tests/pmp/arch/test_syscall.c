// The table of system calls' traits.
#include "pmp/arch/syscall.h"
#include "tests/support/unit.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

enum { POINTER = 0x10000 };

#define CALL(name, ...) (&(struct syscall){syscall_number(#name), {__VA_ARGS__}})

TEST(names_and_numbers_are_the_kernels)
{
    assert_int_equal(syscall_number("futex"), SYS_futex);
    assert_string_equal(syscall_name(SYS_epoll_pwait), "epoll_pwait");
    assert_int_equal(syscall_number("no_such_call"), -1);
    assert_null(syscall_name(-1));
    assert_int_equal(syscall_kind(1 << 30), SYSCALL_OTHER);
    assert_int_equal(syscall_repeat(1 << 30), REPEAT_NEVER);
}

TEST(a_stop_is_harmless_only_where_no_timeout_starts_again)
{
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, -1)), STOP_IS_HARMLESS);
    // Only the low half of the register is the argument.
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, UINT32_MAX)),
                     STOP_IS_HARMLESS);
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, 0)), STOP_DISTURBS);
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait2, 3, POINTER, 1, POINTER)),
                     STOP_DISTURBS);
    assert_int_equal(syscall_stop_effect(CALL(rt_sigtimedwait, POINTER, 0, 0)), STOP_IS_HARMLESS);
    assert_int_equal(syscall_stop_effect(CALL(ppoll, POINTER, 1, POINTER)), STOP_IS_HARMLESS);
    assert_int_equal(syscall_stop_effect(CALL(read, 0)), STOP_IS_HARMLESS_ON_PIPE);
    assert_int_equal(syscall_stop_effect(CALL(write, 1)), STOP_DISTURBS);
    assert_int_equal(syscall_stop_effect(CALL(ioctl, 1)), STOP_DISTURBS);
}

static void assert_timeout(const struct syscall *call, enum timeout_form form, clockid_t clock)
{
    struct syscall_timeout timeout = syscall_timeout(call);
    assert_int_equal(timeout.form, form);
    assert_int_equal(timeout.value, form == TIMEOUT_NONE ? 0 : POINTER);
    if (form == TIMEOUT_DEADLINE)
        assert_int_equal(timeout.clock, clock);
}

TEST(timeouts_are_found_with_their_clocks)
{
    assert_timeout(CALL(futex, 8, FUTEX_WAIT, 0, 0), TIMEOUT_NONE, 0);
    assert_timeout(CALL(futex, 8, FUTEX_WAIT_PRIVATE, 0, POINTER), TIMEOUT_TIMESPEC, 0);
    assert_timeout(CALL(futex, 8, FUTEX_WAIT_BITSET, 0, POINTER), TIMEOUT_DEADLINE,
                   CLOCK_MONOTONIC);
    assert_timeout(CALL(futex, 8, FUTEX_LOCK_PI, 0, POINTER), TIMEOUT_DEADLINE, CLOCK_REALTIME);
    assert_timeout(CALL(clock_nanosleep, CLOCK_BOOTTIME, 0, POINTER), TIMEOUT_TIMESPEC, 0);
    assert_timeout(CALL(clock_nanosleep, CLOCK_BOOTTIME, TIMER_ABSTIME, POINTER), TIMEOUT_DEADLINE,
                   CLOCK_BOOTTIME);
    assert_timeout(CALL(read, POINTER, POINTER, POINTER), TIMEOUT_NONE, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_numbers_are_the_kernels),
        cmocka_unit_test(a_stop_is_harmless_only_where_no_timeout_starts_again),
        cmocka_unit_test(timeouts_are_found_with_their_clocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
