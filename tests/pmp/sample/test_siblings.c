// What a signal for the process would do to its threads, with written status files.
#include "pmp/sample/siblings.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct syscall call_of(const char *name)
{
    return (struct syscall){.number = syscall_number(name)};
}

static void write_status(int folder_fd, int seccomp)
{
    int fd = openat(folder_fd, "7/status", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_true(dprintf(fd, "Name:\tserver\nSeccomp:\t%d\n", seccomp) > 0);
    close(fd);
}

static void expect_late_filter_to_be_found(const char *wait)
{
    char path[] = "/tmp/pmp-siblings-XXXXXX";
    struct threads_folder folder = {.fd = open(mkdtemp(path), O_DIRECTORY)};
    assert_int_equal(mkdirat(folder.fd, "7", 0700), 0);
    struct thread_files files;
    thread_files_init(&files, &folder, 7);
    struct siblings all = {0};
    struct sibling one = {0};
    struct syscall call = call_of(wait);

    write_status(folder.fd, 0);
    siblings_note_wait(&all, &one, &files, &call);
    siblings_note_wait(&all, &one, &files, &call);
    assert_false(siblings_have_filter(&all));
    write_status(folder.fd, 2);
    siblings_note_wait(&all, &one, &files, &call);
    assert_true(siblings_have_filter(&all));

    unlinkat(folder.fd, "7/status", 0);
    unlinkat(folder.fd, "7", AT_REMOVEDIR);
    close(folder.fd);
    assert_int_equal(rmdir(path), 0);
}

TEST(a_filter_that_is_installed_after_the_first_wait_is_found)
{
    expect_late_filter_to_be_found("nanosleep");
    expect_late_filter_to_be_found("restart_syscall");
}

TEST(a_thread_that_has_gone_is_not_read)
{
    struct siblings all = {0};
    struct sibling one = {0};
    struct syscall call = call_of("nanosleep");
    siblings_note_wait(&all, &one, &(struct thread_files){.folder = NULL}, &call);
    siblings_forget(&all, &one);
    assert_false(siblings_have_filter(&all));
}

TEST(a_thread_is_fragile_until_seen_and_after_a_wait_that_a_signal_ends)
{
    struct siblings all = {0};
    struct sibling parent = {0}, other = {0};
    struct syscall fragile = call_of("epoll_pwait"), robust = call_of("wait4");
    siblings_note_wait(&all, &parent, NULL, &fragile);
    siblings_note_look(&all, &parent);
    assert_false(siblings_may_be_fragile(&all, &parent, 1));
    assert_true(siblings_may_be_fragile(&all, &parent, 2));

    siblings_note_wait(&all, &other, NULL, &robust);
    siblings_note_look(&all, &other);
    siblings_note_look(&all, &other);
    assert_false(siblings_may_be_fragile(&all, &parent, 2));
    assert_true(siblings_may_be_fragile(&all, &parent, 3));
    assert_true(siblings_may_be_fragile(&all, &other, 2));

    siblings_note_wait(&all, &other, NULL, &fragile);
    assert_true(siblings_may_be_fragile(&all, &parent, 2));
    siblings_forget(&all, &other);
    assert_false(siblings_may_be_fragile(&all, &parent, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_that_is_installed_after_the_first_wait_is_found),
        cmocka_unit_test(a_thread_that_has_gone_is_not_read),
        cmocka_unit_test(a_thread_is_fragile_until_seen_and_after_a_wait_that_a_signal_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
