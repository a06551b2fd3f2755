// The diagnosis of a refusal, fed from files, since no test may change Yama's setting.
#include "collapse/base/text.h"
#include "pmp/trace/refusal.h"
#include "tests/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct machine {
    int yama_scope; // -1 without Yama
    unsigned own_uid, target_flags;
    const char *own_capabilities, *uid_map;
};

static void write_file(const char *root, const char *name, const char *fmt, ...) PRINTF_LIKE(3, 4);
static void write_file(const char *root, const char *name, const char *fmt, ...)
{
    CLEANUP(free_ptr) char *path = mem_printf("%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    va_list args;
    va_start(args, fmt);
    vfprintf(file, fmt, args);
    va_end(args);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

// The target belongs to whoever owns its files, as a dumpable process does.
static void expect_refusal(struct machine machine, const char *cause, const char *remedy)
{
    static const char status[] =
        "Uid:\t%u\t%u\t%u\t%u\nGid:\t5\t5\t5\t5\nCapPrm:\t%s\nCapEff:\t%s\n";
    char root[] = "/tmp/pmp-test-XXXXXX";
    assert_non_null(mkdtemp(root));
    unsigned own = machine.own_uid, target = own;
    const char *capabilities = machine.own_capabilities ? machine.own_capabilities : "0";
    write_file(root, "self/status", status, own, own, own, own, capabilities, capabilities);
    write_file(root, "self/uid_map", "%s\n", machine.uid_map ? machine.uid_map : "0 0 4294967295");
    write_file(root, "77/status", status, target, target, target, target, "0", "0");
    write_file(root, "77/task/77/stat", "77 (a) b) S 1 0 0 0 0 %u 0\n", machine.target_flags);
    if (machine.yama_scope >= 0)
        write_file(root, "sys/kernel/yama/ptrace_scope", "%d\n", machine.yama_scope);
    CLEANUP(free_ptr) char *target_status = mem_printf("%s/77/status", root);
    assert_true(getuid() != 0 || chown(target_status, target, 0) == 0);

    struct refusal_facts facts;
    assert_true(refusal_read_facts(root, 77, &facts));
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    facts.memory_is_forbidden = true;
    CLEANUP(error_destroy_at_exit) struct error *err = refusal_explain(&facts);
    assert_true(text_starts_with(err->message, "cannot profile process 77: "));
    assert_non_null(strstr(err->message, cause));
    assert_non_null(strstr(err->message, remedy));
    assert_true(own != 0 || !strstr(err->message, "sudo"));
}

static unsigned user(void)
{
    return getuid() ? getuid() : 1000;
}

static const char all[] = "000001ffffffffff", dockers[] = "00000000a80425fb";

TEST(yama)
{
    expect_refusal((struct machine){.yama_scope = 1, .own_uid = user()}, "ptrace_scope is 1",
                   "pmp -- COMMAND");
    expect_refusal((struct machine){.yama_scope = 2, .own_uid = user()}, "ptrace_scope is 2",
                   "sudo");
    expect_refusal((struct machine){.yama_scope = 3, .own_capabilities = all}, "ptrace_scope is 3",
                   "reboot");
}

TEST(containers)
{
    expect_refusal((struct machine){.yama_scope = 1, .own_capabilities = dockers},
                   "lacks CAP_SYS_PTRACE", "--cap-add SYS_PTRACE");
    expect_refusal((struct machine){.own_capabilities = all, .uid_map = "0 100000 65536"},
                   "user namespace", "on the host");
}

TEST(security_modules)
{
    expect_refusal((struct machine){.yama_scope = -1, .own_capabilities = all}, "AppArmor",
                   "audit log");
}

TEST(kernel_threads)
{
    expect_refusal((struct machine){.own_capabilities = all, .target_flags = 0x208040},
                   "kernel thread", "/proc/77/stack");
}

TEST(a_permitted_process_is_not_refused)
{
    assert_null(refusal_explain(&(struct refusal_facts){.pid = 77, .yama_scope = 1}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(yama),
        cmocka_unit_test(containers),
        cmocka_unit_test(security_modules),
        cmocka_unit_test(kernel_threads),
        cmocka_unit_test(a_permitted_process_is_not_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
