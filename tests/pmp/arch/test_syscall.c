// The table of system calls' traits.
#include "pmp/arch/machine.h"
#include "pmp/arch/syscall.h"
#include "pmp/target/fake.h"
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
    // Some headers give these their numbers by way of another name.
    assert_int_equal(syscall_number("sendfile"), SYS_sendfile);
    assert_int_equal(syscall_number("fcntl"), SYS_fcntl);
    assert_int_equal(syscall_number("no_such_call"), -1);
    assert_null(syscall_name(-1));
    assert_int_equal(syscall_kind(1 << 30), SYSCALL_OTHER);
    assert_int_equal(syscall_repeat(1 << 30), REPEAT_NEVER);
}

TEST(a_stop_is_harmless_only_where_no_timeout_starts_again)
{
    const enum stop_effect if_repeated = MACHINE_FORGETS_CALL ? STOP_DISTURBS : STOP_IS_HARMLESS;
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, -1)), if_repeated);
    // Only the low half of the register is the argument.
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, UINT32_MAX)),
                     if_repeated);
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait, 3, POINTER, 1, 0)), STOP_DISTURBS);
    assert_int_equal(syscall_stop_effect(CALL(epoll_pwait2, 3, POINTER, 1, POINTER)),
                     STOP_DISTURBS);
    assert_int_equal(syscall_stop_effect(CALL(rt_sigtimedwait, POINTER, 0, 0)), if_repeated);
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

TEST(the_call_behind_restart_syscall)
{
    enum { CODE = 0x400000, SHARED_WRAPPER = CODE + 64, POLL_WRAPPER = CODE + 128, STATIC = CODE };
    const uint64_t on_stack = 0x7ffc12345000;
    const uint8_t code[128] = {[121] = 0xb8, 7, 0, 0, 0, 0x0f, 0x05};
    CLEANUP(fake_target_deinit) struct fake_target fake;
    fake_target_init(&fake, 4096);
    fake_target_map(&fake, (struct fake_region){CODE, .content = {code, sizeof(code)}});
    struct code_reader memory = target_code(&fake.target);
#define REAL(pc, ...) syscall_real_number(CALL(restart_syscall, __VA_ARGS__), pc, &memory)
    assert_int_equal(REAL(SHARED_WRAPPER, on_stack, 0x189, 0, on_stack), SYS_futex);
    // From glibc 2.41, one instruction makes all the calls that can be cancelled.
    assert_int_equal(REAL(SHARED_WRAPPER, 0, 0, on_stack, on_stack), SYS_clock_nanosleep);
    assert_int_equal(REAL(SHARED_WRAPPER, 0, 0, STATIC), SYS_clock_nanosleep);
#ifdef SYS_poll
    assert_int_equal(REAL(POLL_WRAPPER, on_stack, 9, 500, on_stack), SYS_poll);
    assert_int_equal(REAL(SHARED_WRAPPER, 0, 0, 3600 * UINT64_C(1000)), SYS_poll);
#endif
    assert_int_equal(syscall_real_number(CALL(read, 0), POLL_WRAPPER, &memory), SYS_read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_numbers_are_the_kernels),
        cmocka_unit_test(a_stop_is_harmless_only_where_no_timeout_starts_again),
        cmocka_unit_test(timeouts_are_found_with_their_clocks),
        cmocka_unit_test(the_call_behind_restart_syscall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
