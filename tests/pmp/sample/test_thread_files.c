#include "pmp/sample/thread_files.h"
#include "tests/support/unit.h"

#include <unistd.h>

// The kernel's race cannot be forced, so the id changes under a file that is kept open.
TEST(a_thread_whose_stat_is_anothers_is_gone)
{
    struct file_budget budget = {.spare = THREAD_FILE_COUNT};
    struct threads_folder folder = {.fd = proc_open("/proc/self/task"), .budget = &budget};
    struct thread_files files;
    struct proc_stat stat;
    thread_files_init(&files, &folder, gettid());
    thread_files_keep_all(&files, true);
    assert_true(thread_files_read_stat(&files, &stat));
    files.tid++;
    assert_false(thread_files_read_stat(&files, &stat));
    assert_true(files.is_gone && folder.has_lost_thread);
    thread_files_deinit(&files);
    close(folder.fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_thread_whose_stat_is_anothers_is_gone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
