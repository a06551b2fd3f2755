// The instruction decoder against objdump, and frame analysis on code assembled here.
#include "collapse/base/memory.h"
#include "pmp/arch/code.h"
#include "pmp/arch/hotspot.h"
#include "pmp/arch/instruction.h"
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
    bool moves_sp = instruction_writes(decoded, RSP);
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

#define FOLLOW(name, is_return, layout)                       \
    code_follow_to_return(                                    \
        (struct code_reader){read_until, (void *)name##_end}, \
        (struct code_question){(uintptr_t)name##_here, is_return, .budget = 100}, layout)

// The word at each address is that address plus one.
static bool read_word(void *unused, uint64_t addr, uint64_t *word)
{
    (void)unused;
    *word = addr + 1;
    return true;
}

enum { SP = 0x1000, FP = 0x2000, BX = 0x3000, DWARF_BX = 3 };

static void assert_caller(const struct frame_layout *layout, uint64_t return_slot, uint64_t fp)
{
    struct registers frame = {0}, caller;
    registers_set(&frame, REGISTER_SP, SP);
    registers_set(&frame, REGISTER_FP, FP);
    registers_set(&frame, DWARF_BX, BX);
    assert_int_equal(
        frame_step(layout, &frame, false, (struct word_reader){read_word, NULL}, &caller),
        FRAME_STEPPED);
    assert_int_equal(caller.value[REGISTER_PC], return_slot + 1);
    assert_int_equal(caller.value[REGISTER_SP], return_slot + 8);
    assert_int_equal(caller.value[REGISTER_FP], fp);
}

CODE(popping, "call *%rax", "jnz 1f; call *%rbx; ud2; 1: add $24, %rsp; pop %rbp; pop %rbx; ret");
CODE(runs_on, "call *%rax", "call *%rbx; push %rbx; call *%rax; pop %rbx; ret");
CODE(endless, "call *%rax", "1: call *%rax; jmp 1b");
CODE(entering, "push %rbp", "mov %rsp, %rbp; jmp *%rax");
CODE(keeps_sp, "and $-4096, %rsp", "call *%rax; mov %rbx, %rsp; pop %rbx; ret");
CODE(realigning, "nop", PROLOGUE "and $-32, %rsp; push %rbx; pop %rbx; leave; ret");
CODE(switches, "nop", "mov %rsi, %rsp; pop %rbp; ret");
CODE(exits, "nop", "call *%rax; hlt");

TEST(ways_to_a_return)
{
    struct frame_layout layout;
    assert_int_equal(FOLLOW(popping, true, &layout), WAY_PROBABLE);
    assert_caller(&layout, SP + 40, SP + 24 + 1);
    assert_int_equal(FOLLOW(plain, true, &layout), WAY_PROBABLE);
    assert_caller(&layout, FP + 8, FP + 1);
    assert_int_equal(FOLLOW(entering, false, &layout), WAY_PROBABLE);
    assert_caller(&layout, SP + 8, SP + 1);
    assert_int_equal(FOLLOW(keeps_sp, false, &layout), WAY_PROBABLE);
    assert_caller(&layout, BX + 8, FP);
    assert_int_equal(FOLLOW(realigning, false, &layout), WAY_STRAIGHT);
    assert_caller(&layout, SP, FP);
}

TEST(no_way_to_a_return)
{
    struct frame_layout layout;
    // The second call never returns, and what follows is another function.
    assert_int_equal(FOLLOW(runs_on, true, &layout), WAY_UNKNOWN);
    assert_int_equal(FOLLOW(endless, true, &layout), WAY_UNKNOWN);
    assert_int_equal(FOLLOW(switches, false, &layout), WAY_UNKNOWN);
    assert_int_equal(FOLLOW(exits, false, &layout), WAY_NONE);
}

#define BODY(name, is_method, layout)                                         \
    hotspot_body_layout((struct code_reader){read_until, (void *)name##_end}, \
                        (uintptr_t)name##_here, 24, is_method, layout)

CODE(throws, "add $16, %rsp", "pop %rbp; jmp .+100");
CODE(unlocks_and_throws, "nop", "call *%rax; add $16, %rsp; pop %rbp; jmp .+100");
CODE(traps, "nop", "call *%rax; jmp .+100");
CODE(in_barrier, "push %rax", "call *%rbx; pop %rax; 1: jmp 1b");
CODE(jumps_on, "nop", "jmp *%rax");

TEST(hotspot_code_that_leads_to_no_return)
{
    struct frame_layout layout;
    assert_true(BODY(throws, true, &layout));
    assert_caller(&layout, SP + 8, SP + 1);
    assert_true(BODY(unlocks_and_throws, true, &layout));
    assert_caller(&layout, SP + 24, SP + 16 + 1);
    assert_true(BODY(traps, true, &layout));
    assert_caller(&layout, SP + 24, SP + 16 + 1);
    assert_true(BODY(jumps_on, true, &layout));
    assert_caller(&layout, SP + 24, SP + 16 + 1);
    assert_false(BODY(jumps_on, false, &layout));
    assert_false(BODY(in_barrier, true, &layout));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_libc_decodes_as_objdump_says),
        cmocka_unit_test(frame_sizes),
        cmocka_unit_test(ways_to_a_return),
        cmocka_unit_test(no_way_to_a_return),
        cmocka_unit_test(hotspot_code_that_leads_to_no_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
