// A thread's stat, status and sched files.
#include "pmp/proc/procfs.h"
#include "tests/support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <unistd.h>

// That personality makes uname give a release of 2.6.
TEST(the_flag_of_an_io_worker_means_a_virtual_cpu_on_old_kernels)
{
    struct proc_stat stat;
    int before = personality(UNAME26);
    if (before < 0)
        skip();
    assert_true(proc_parse_stat("7 (CPU 0/KVM) R 1 7 7 0 -1 16 0 0", &stat));
    personality(before);
    assert_false(stat.is_io_worker);
}

TEST(no_name_passes_for_a_row_of_the_sched_file)
{
    static const char text[] = "\nse.exec_start : (7, #threads: 1)\n"
                               "-----------------------------------------------\n"
                               "se.exec_start         :     912719062.000365\n"
                               "se.vruntime           :           -46.053316\n"
                               "se.sum_exec_runtime   :             0.937095\n";
    struct proc_sched sched;
    assert_true(proc_parse_sched(text, &sched));
    assert_int_equal(sched.ran_until_ns, 912719062000365);
    assert_int_equal(sched.run_ns, 937095);
    for (size_t size = 0; size < sizeof(text) - sizeof(".937095\n") + 1; size++) {
        CLEANUP(free_ptr) char *cut = strndup(text, size);
        assert_false(proc_parse_sched(cut, &sched));
    }
}

TEST(no_number_of_groups_hides_what_comes_after_them)
{
    CLEANUP(text_deinit) struct text file = {0};
    for (int count = 0; count < 2400; count++) {
        text_clear(&file);
        text_printf(&file, "Name:\tserver\nPid:\t7\nGroups:\t%*s", count % 11, "");
        for (int i = 0; i < count; i++)
            text_printf(&file, "%d ", 1000000000 + i);
        text_printf(&file, "\nSigCgt:\t0000000000010000\nSeccomp:\t2\nlast:\t345\n");
        CLEANUP(close_fd) int fd = memfd_create("status", 0);
        assert_int_equal(write(fd, file.data, file.len), file.len);
        char status[PROC_STATUS_SIZE];
        assert_true(proc_reread(fd, status, sizeof(status)));
        assert_int_equal(proc_inner_id(status), 7);
        assert_string_equal(proc_field(status, "SigCgt"),
                            "0000000000010000\nSeccomp:\t2\nlast:\t345\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_of_an_io_worker_means_a_virtual_cpu_on_old_kernels),
        cmocka_unit_test(no_name_passes_for_a_row_of_the_sched_file),
        cmocka_unit_test(no_number_of_groups_hides_what_comes_after_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
