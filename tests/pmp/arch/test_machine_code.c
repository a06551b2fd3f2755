// The instruction decoder against objdump, and frame analysis on code assembled here.
#include "collapse/base/memory.h"
#include "pmp/arch/code.h"
#include "pmp/arch/x86_64/instruction.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <stdlib.h>

// Lines read "  26380:<tab>48 83 ec 08 <tab>sub $0x8,%rsp".
static void compare_with_objdump(char *line, size_t *compared)
{
    strsep(&line, "\t");
    char *hex = strsep(&line, "\t");
    // objdump joins fwait to the instruction after it.
    if (!line || strstr(line, "(bad)") || strncmp(hex, "9b ", 3) == 0)
        return;
    uint8_t code[MAX_INSTRUCTION_SIZE + 1] = {0};
    size_t size = 0;
    while (size < MAX_INSTRUCTION_SIZE && *hex && *(hex += strspn(hex, " ")))
        code[size++] = (uint8_t)strtoul(hex, &hex, 16);
    struct instruction decoded = instruction_decode((struct bytes){code, sizeof(code)});
    bool calls = decoded.kind == INSTRUCTION_CALL || decoded.kind == INSTRUCTION_CALL_INDIRECT;
    bool moves_sp = decoded.kind == INSTRUCTION_ADJUST_SP ||
                    decoded.kind == INSTRUCTION_CLOBBER_SP ||
                    decoded.kind == INSTRUCTION_SP_FROM_FP;
    line[strcspn(line, "#<")] = '\0';
    bool writes_sp =
        strstr(line, ",%rsp\n") && strncmp(line, "cmp", 3) != 0 && strncmp(line, "test", 4) != 0;
    if (decoded.size != size || calls != (strstr(line, "call ") && !strstr(line, "syscall")) ||
        (writes_sp && !moves_sp))
        fail_msg("%s: size %u, not %zu; kind %d", line, decoded.size, size, decoded.kind);
    ++*compared;
}

TEST(every_instruction_of_libc_decodes_as_objdump_says)
{
    FILE *listing = popen("objdump -dw $(gcc -print-file-name=libc.so.6)", "r");
    assert_non_null(listing);
    size_t compared = 0;
    for (char line[1024]; fgets(line, sizeof(line), listing);)
        compare_with_objdump(line, &compared);
    assert_int_equal(pclose(listing), 0);
    assert_true(compared > 100000);
}

// Defines NAME, NAME_here at the label "here", and NAME_end.
#define CODE(name, before, after)                                                            \
    __asm__(".pushsection .rodata; " #name ": " before "; " #name "_here: " after "; " #name \
            "_end: .fill 32, 1, 0xcc; .popsection");                                         \
    extern const uint8_t name[], name##_here[], name##_end[]

#define SIZE_AT(name) \
    code_frame_size((struct bytes){name, name##_end - name}, name##_here - name - 1)

#define PROLOGUE "push %rbp; mov %rsp, %rbp; "
CODE(plain, PROLOGUE "push %rbx; sub $40, %rsp; call *%rax", "leave; ret");
CODE(pushing, PROLOGUE "sub $16, %rsp; push $1; push $2; call *%rax", "leave; ret");
CODE(switching, PROLOGUE "sub $32, %rsp; jmp *%rax; leave; ret; nop; call *%rax", "leave; ret");
CODE(sometimes, PROLOGUE "test %eax, %eax; jz 1f; sub %rax, %rsp; 1: call *%rax", "leave; ret");
CODE(looping, PROLOGUE "1: call *%rax", "sub $16, %rsp; jmp 1b");
CODE(aligned, PROLOGUE "and $-32, %rsp; call *%rax", "leave; ret");
CODE(unlinked, "push %rbp; mov %rdi, %rbp; call *%rax", "pop %rbp; ret");

TEST(frame_sizes)
{
    assert_true(SIZE_AT(plain).kind == FRAME_FIXED && SIZE_AT(plain).fp_above_sp == 48);
    assert_true(SIZE_AT(pushing).kind == FRAME_FIXED && SIZE_AT(pushing).fp_above_sp == 32);
    assert_true(SIZE_AT(switching).kind == FRAME_FIXED && SIZE_AT(switching).fp_above_sp == 32);
    assert_int_equal(SIZE_AT(sometimes).kind, FRAME_VARIABLE);
    assert_int_equal(SIZE_AT(looping).kind, FRAME_VARIABLE);
    assert_int_equal(SIZE_AT(aligned).kind, FRAME_VARIABLE);
    assert_int_equal(SIZE_AT(unlinked).kind, FRAME_NOT_LINKED);
}

static size_t read_until(void *end, uint64_t addr, void *buffer, size_t size)
{
    size_t left = addr < (uintptr_t)end ? (uintptr_t)end - addr : 0;
    size = size < left ? size : left;
    memcpy(buffer, (const void *)addr, size);
    return size;
}

#define FOLLOW(name, after_call, layout)                                        \
    code_follow_to_return((struct code_reader){read_until, (void *)name##_end}, \
                          (uintptr_t)name##_here, after_call, 100, layout)

CODE(popping, "call *%rax", "jnz 1f; call *%rbx; ud2; 1: add $24, %rsp; pop %rbp; pop %rbx; ret");
CODE(runs_on, "call *%rax", "call *%rbx; push %rbx; call *%rax; pop %rbx; ret");
CODE(endless, "call *%rax", "1: call *%rax; jmp 1b");
CODE(entering, "push %rbp", "mov %rsp, %rbp; jmp *%rax");

TEST(ways_to_a_return)
{
    struct frame_layout layout;
    assert_true(FOLLOW(popping, true, &layout));
    assert_true(!layout.return_address.from_fp && layout.return_address.offset == 40);
    assert_true(layout.caller_fp == CALLER_FP_SAVED && layout.saved_fp.offset == 24);
    assert_true(FOLLOW(plain, true, &layout));
    assert_true(layout.return_address.from_fp && layout.return_address.offset == 8);
    assert_true(FOLLOW(entering, false, &layout));
    assert_true(layout.return_address.offset == 8 && layout.caller_fp == CALLER_FP_UNCHANGED);
    // The second call never returns, and what follows is another function.
    assert_false(FOLLOW(runs_on, true, &layout));
    assert_false(FOLLOW(endless, true, &layout));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_libc_decodes_as_objdump_says),
        cmocka_unit_test(frame_sizes),
        cmocka_unit_test(ways_to_a_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
