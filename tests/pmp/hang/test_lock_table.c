// Finding a waiter's request in the text of /proc/locks.
#include "pmp/hang/gather/lock_table.h"
#include "tests/support/unit.h"

#include <sys/sysmacros.h>

static struct lock_request look_up(const char *table, const char *asked, bool is_exact)
{
    struct lock_request request = {.is_exact = is_exact};
    assert_true(file_lock_parse(asked, &request.lock));
    lock_request_look_up(table, &request);
    return request;
}

// Pid 22 queues behind 21, so Linux 5.10 does not list it.
static const char old_table[] = "1: POSIX  ADVISORY  WRITE 20 fe:00:77 0 9\n"
                                "1: -> POSIX  ADVISORY  WRITE 21 fe:00:77 0 EOF\n"
                                "2: POSIX  ADVISORY  WRITE 30 fe:01:77 0 EOF\n"
                                "3: FLOCK  ADVISORY  WRITE 31 fe:00:77 0 EOF\n"
                                "4: POSIX  ADVISORY  WRITE 32 fe:00:77 10 EOF\n"
                                "5: LEASE  ACTIVE    WRITE 33 fe:00:77 0 EOF\n";

TEST(a_request_that_is_not_listed_is_taken_as_it_was_asked)
{
    struct lock_request request = look_up(old_table, "0: POSIX - WRITE 22 fe:00:77 5 9", true);
    assert_true(request.is_exact && !request.is_listed);
    assert_int_equal(request.lock.start, 5);
    assert_int_equal(request.taker, 20);
    assert_false(look_up(old_table, "0: POSIX - WRITE 22 fe:00:77 5 9", false).is_exact);
}

TEST(the_table_corrects_a_guess_and_the_device)
{
    struct lock_request request = look_up(old_table, "0: POSIX - WRITE 21 00:2a:77 40 EOF", false);
    assert_true(request.is_exact && request.is_listed);
    assert_int_equal(request.lock.start, 0);
    assert_int_equal(request.lock.device, makedev(0xfe, 0));
    assert_int_equal(request.taker, 20);
}

TEST(another_waiters_ofd_request_is_not_taken_for_this_one)
{
    static const char table[] = "1: POSIX  ADVISORY  WRITE 20 fe:00:77 0 4\n"
                                "1: -> OFDLCK ADVISORY  WRITE -1 fe:00:77 0 99\n"
                                "1:  -> OFDLCK ADVISORY  READ -1 fe:00:77 0 4\n";
    struct lock_request request = look_up(table, "0: OFDLCK - READ -1 fe:00:77 0 4", true);
    assert_true(request.is_listed && !request.lock.is_exclusive);
    assert_int_equal(request.lock.end, 4);
    assert_false(look_up(table, "0: OFDLCK - READ -1 fe:00:77 0 7", true).is_listed);
    assert_false(look_up(table, "0: OFDLCK - READ -1 fe:00:77 0 7", false).is_exact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_that_is_not_listed_is_taken_as_it_was_asked),
        cmocka_unit_test(the_table_corrects_a_guess_and_the_device),
        cmocka_unit_test(another_waiters_ofd_request_is_not_taken_for_this_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
