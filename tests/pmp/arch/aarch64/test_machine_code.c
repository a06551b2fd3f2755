// What pmp reads from arm64 code. None of the code below is ever run.
#include "pmp/arch/glibc_sleep.h"
#include "pmp/arch/instruction.h"
#include "pmp/arch/plt_stub.h"
#include "tests/support/unit.h"

// NAME_here lies between the two parts. The traps keep each piece from the next.
#define CODE(name, before, after)                                                                \
    __attribute__((visibility("hidden"))) extern const char name[], name##_here[], name##_end[]; \
    __asm__(".pushsection .rodata; .arch armv8.5-a+sve; .p2align 2; brk 0; " #name ": " before   \
            "; " #name "_here: " after "; " #name "_end: brk 0; .popsection")

__asm__(".pushsection .rodata; .p2align 2; .fill 4096, 4, 0; .popsection");
#define SAVES "paciasp; stp x29, x30, [sp, -48]!; mov x29, sp; "
CODE(leaf, "nop", "add x0, x0, 1; ret");
CODE(before_save, "nop", SAVES "bl leaf; ldp x29, x30, [sp], 48; autiasp; ret");
CODE(after_call, SAVES "bl leaf", "ldp x29, x30, [sp], 48; retaa");
CODE(large, "bl leaf", "ldr x30, [sp, 8]; mov x12, 8224; add sp, sp, x12; ret");
CODE(vectors, "bl leaf",
     "ldp d8, d9, [sp], 32; ld1 {v0.2d, v1.2d}, [sp], 32; ldr x30, [sp], 16; ret");
CODE(tail_call, "bl leaf", "ldp x29, x30, [sp], 48; br x1");
CODE(runs_on, SAVES "bl leaf", "stp x29, x30, [sp, -16]!; ldp x29, x30, [sp], 16; ret");
CODE(switches_stack, "nop", "ldr x1, [x0]; mov sp, x1; ldp x29, x30, [sp], 16; ret");
CODE(endless, "sub sp, sp, 64; stp x29, x30, [sp, 16]; add x29, sp, 16; 1: bl leaf", "b 1b");
CODE(variable, SAVES "sub sp, sp, x0; 1: bl leaf", "b 1b");
CODE(spins_after_abort, SAVES "bl leaf", "1: add x0, x0, 1; b 1b");
CODE(sleeps, "1: mov x3, 0; mov w2, 0; mov w1, 0; str wzr, [sp, 4]; bl leaf", "b 1b");
CODE(sleeps_timed, "1: mov x3, x19; mov w2, 0; mov w1, 0; str wzr, [sp, 4]; bl leaf", "b 1b");
CODE(stub, ".word 0xd503245f; .word 0xb0000010; ldr x17, [x16, 24]", "add x16, x16, 24; br x17");
CODE(writes_none, "nop",
     "cmp x1, 3; ccmp x1, x2, 0, ne; tst x1, 1; str x1, [x2, x3]; fmov d1, x1; scvtf d1, x1;"
     "ldr q1, [x1]; prfm pldl1strm, [x1]; stlr x1, [x2]; msr tpidr_el0, x1; add z1.d, z1.d, z2.d");
CODE(
    writes_x1, "nop",
    "mov w1, 3; ldrb w1, [x2]; ldr x1, [x2, x3]; ldp w2, w1, [x3]; str q0, [x1], 16; adrp x1, leaf;"
    "fmov x1, d0; umov w1, v0.b[0]; fcvtzs x1, d0, 3; mrs x1, tpidr_el0; stxr w1, x2, [x3];"
    "ldadd x2, x1, [x3]; cas x1, x2, [x3]; csel x1, x2, x3, eq; cntd x1; ld1 {v0.b}[0], [x1], 1");
__asm__(".pushsection .rodata; .fill 1024, 4, 0; .popsection");

static size_t read_own(void *context, uint64_t addr, void *buffer, size_t size)
{
    (void)context;
    memcpy(buffer, (const void *)addr, size);
    return size;
}

static const struct code_reader own = {read_own, NULL};

#define HERE(name) ((uintptr_t)name##_here)
#define ASK(name, is_return) ((struct code_question){HERE(name), is_return, .budget = 100})

// `return_at` is -1 for the link register.
static void assert_layout(struct frame_layout layout, int base, int size, int return_at)
{
    assert_int_equal(layout.sp.base, base);
    assert_int_equal(layout.sp.offsets[0], size);
    assert_int_equal(frame_layout_needs_link(&layout), return_at < 0);
    assert_int_equal(layout.pc.offsets[0], return_at < 0 ? 0 : return_at);
}

static void assert_way(struct code_question question, enum code_way way, int size, int return_at)
{
    struct frame_layout layout;
    assert_int_equal(code_follow_to_return(own, question, &layout), way);
    assert_layout(layout, REGISTER_SP, size, return_at);
}

TEST(the_way_to_a_return_shows_the_frame)
{
    assert_way(ASK(leaf, false), WAY_STRAIGHT, 0, -1);
    assert_way(ASK(before_save, false), WAY_PROBABLE, 0, -1);
    assert_way(ASK(after_call, true), WAY_PROBABLE, 48, 8);
    assert_way(ASK(large, true), WAY_PROBABLE, 8224, 8);
    assert_way(ASK(vectors, true), WAY_PROBABLE, 80, 64);
    assert_way(ASK(tail_call, true), WAY_PROBABLE, 48, 8);
}

TEST(another_functions_return_or_another_stack_shows_nothing)
{
    struct frame_layout layout;
    assert_false(code_way_has_layout(code_follow_to_return(own, ASK(runs_on, true), &layout)));
    assert_false(
        code_way_has_layout(code_follow_to_return(own, ASK(switches_stack, false), &layout)));
}

TEST(a_function_that_never_returns_has_its_prologue)
{
    struct frame_layout layout;
    assert_true(code_layout_by_prologue(own, ASK(endless, true), &layout));
    assert_layout(layout, REGISTER_SP, 64, 24);
    assert_true(code_layout_by_prologue(own, ASK(variable, true), &layout));
    assert_layout(layout, REGISTER_FP, 48, 8);
    assert_false(code_layout_by_prologue(own, ASK(spins_after_abort, false), &layout));

    assert_int_equal(code_frame_size_near(own, HERE(endless)).fp_above_sp, 16);
    assert_int_equal(code_frame_size_near(own, HERE(variable)).kind, FRAME_VARIABLE);
}

static void assert_each_writes(const char *from, const char *end, bool writes)
{
    for (const char *at = from; at < end; at += INSTRUCTION_SIZE) {
        struct instruction instruction = instruction_of_word(code_word_at(own, (uintptr_t)at));
        if (!instruction_runs_on(instruction) || instruction_writes(instruction, 1) != writes ||
            instruction_writes(instruction, GENERAL_SP))
            fail_msg("instruction %d", (int)(at - from) / INSTRUCTION_SIZE);
    }
}

TEST(each_kind_of_instruction_writes_what_it_does)
{
    assert_each_writes(writes_none_here, writes_none_end, false);
    assert_each_writes(writes_x1_here, writes_x1_end, true);
}

TEST(a_signature_is_taken_off_whatever_the_size_of_an_address)
{
    assert_int_equal(frame_plain_address(0x0035aaaabbbb0010, 0xffffc0000000), 0xaaaabbbb0010);
    assert_int_equal(frame_plain_address(0x0035aad5bbbb0010, 0x7fc0000000), 0x55bbbb0010);
}

TEST(a_stub_names_its_slot_from_any_of_its_instructions)
{
    struct bytes section = {(const uint8_t *)stub, stub_end - stub};
    for (uint64_t at = 0; at < section.size; at++)
        assert_int_equal(plt_stub_slot(section, 0x5000, 0x5000 + at), 0x6018);
}

TEST(glibcs_endless_sleep_is_known_by_the_link_register)
{
    uint64_t stack[2] = {0}, sp = (uintptr_t)stack;
    assert_true(glibc_sleeps_for_good(own, sp, sp + 4, HERE(sleeps)));
    assert_false(glibc_sleeps_for_good(own, sp, sp, HERE(sleeps)));
    assert_false(glibc_sleeps_for_good(own, sp, sp + 4, HERE(sleeps_timed)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_way_to_a_return_shows_the_frame),
        cmocka_unit_test(another_functions_return_or_another_stack_shows_nothing),
        cmocka_unit_test(a_function_that_never_returns_has_its_prologue),
        cmocka_unit_test(each_kind_of_instruction_writes_what_it_does),
        cmocka_unit_test(a_signature_is_taken_off_whatever_the_size_of_an_address),
        cmocka_unit_test(a_stub_names_its_slot_from_any_of_its_instructions),
        cmocka_unit_test(glibcs_endless_sleep_is_known_by_the_link_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
