#include "collapse/base/memory.h"
#include "pmp/target/safe_open.h"
#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char first_byte(int root, const char *path)
{
    CLEANUP(close_fd) int fd = safe_open_in_root(root, path);
    char byte = '-';
    return fd >= 0 && read(fd, &byte, 1) != 1 ? '?' : byte;
}

static void create(const char *path, const char *byte)
{
    CLEANUP(close_fd) int fd = creat(path, 0600);
    assert_int_equal(write(fd, byte, 1), 1);
}

TEST(nothing_leads_out_of_the_root_and_nothing_blocks)
{
    char folder[] = "/tmp/pmp-test-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0 && mkdir("root", 0700) == 0);
    CLEANUP(free_ptr) char *outside = mem_printf("%s/file", folder);
    create("file", "o");
    create("root/file", "i");
    assert_true(symlink("../../file", "root/up") == 0 && symlink("/file", "root/absolute") == 0);
    assert_true(symlink(outside, "root/out") == 0 && symlink("loop", "root/loop") == 0);
    assert_true(mkfifo("root/fifo", 0600) == 0);
    CLEANUP(close_fd) int root = open("root", O_PATH);

    assert_int_equal(first_byte(root, "/../file"), 'i');
    assert_int_equal(first_byte(root, "up"), 'i');
    assert_int_equal(first_byte(root, "/./absolute"), 'i');
    assert_true(first_byte(root, "out") == '-' && errno == ENOENT);
    assert_true(first_byte(root, "loop") == '-' && errno == ELOOP);
    assert_int_equal(first_byte(root, "fifo"), '-');
    assert_int_equal(safe_open(root, "fifo"), -1);

    static const char *const made[] = {"file",     "root/file", "root/up",   "root/absolute",
                                       "root/out", "root/loop", "root/fifo", "root"};
    for (size_t i = 0; i < ARRAY_LEN(made); i++)
        assert_int_equal(remove(made[i]), 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_leads_out_of_the_root_and_nothing_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
