// glibc's endless sleep, and loops that are nearly it, in code assembled here.
#include "pmp/arch/glibc_sleep.h"
#include "pmp/target/fake.h"
#include "tests/support/unit.h"

enum { SP = 0x10000, RETURN_SLOT = 4, FUTEX = SP + (RETURN_SLOT + 1) * 8 + 20, FP = FUTEX + 60 };

// Defines NAME as the return address of the call.
#define LOOP(name, before, after)                                                         \
    __asm__(".pushsection .rodata; 1: " before "; call 2f; " #name ": " after "; 2: ret;" \
            ".fill 64, 1, 0xcc; .popsection");                                            \
    extern const uint8_t name[]

#define ZEROS "xor %ecx, %ecx; xor %edx, %edx; xor %esi, %esi; "
__asm__(".pushsection .rodata; .fill 64, 1, 0xcc; .popsection");
LOOP(plain, ZEROS "mov %rbx, %rdi; movl $0, 20(%rsp)", "jmp 1b");
LOOP(linked, ZEROS "movl $0, -60(%rbp)", "jmp 1b");
LOOP(with_way_out, ZEROS "movl $0, 20(%rsp)", "test %eax, %eax; jz 1b");
LOOP(with_more_work, ZEROS "movl $0, 20(%rsp)", "call 2f; jmp 1b");
LOOP(with_timeout, "mov %r12, %rcx; xor %edx, %edx; xor %esi, %esi; movl $0, 20(%rsp)", "jmp 1b");
LOOP(clears_other_local, ZEROS "movl $0, 16(%rsp)", "jmp 1b");

static bool sleeps_for_good(const uint8_t *pc)
{
    const uint64_t stack[16] = {[RETURN_SLOT - 1] = FP, [RETURN_SLOT] = (uintptr_t)pc};
    struct fake_target fake;
    fake_target_init(&fake, 4096);
    fake_target_map(
        &fake, (struct fake_region){.addr = SP, .content = {(const void *)stack, sizeof(stack)}});
    fake_target_map(&fake,
                    (struct fake_region){.addr = (uintptr_t)pc - 64, .content = {pc - 64, 128}});
    bool result = glibc_sleeps_for_good(target_code(&fake.target), SP, FUTEX, 0);
    fake_target_deinit(&fake);
    return result;
}

TEST(the_loop_is_found_with_and_without_a_frame_pointer)
{
    assert_true(sleeps_for_good(plain));
    assert_true(sleeps_for_good(linked));
}

TEST(a_loop_that_can_get_somewhere_is_not_it)
{
    assert_false(sleeps_for_good(with_way_out));
    assert_false(sleeps_for_good(with_more_work));
    assert_false(sleeps_for_good(with_timeout));
    assert_false(sleeps_for_good(clears_other_local));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loop_is_found_with_and_without_a_frame_pointer),
        cmocka_unit_test(a_loop_that_can_get_somewhere_is_not_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
