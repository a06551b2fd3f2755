// The walk, on a fake target. Its program is this test's own file, loaded at an address of the
// test's choosing; its stacks are written word by word. None of the code below is ever run.
#include "pmp/target/fake.h"
#include "pmp/unwind/unwinder.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

// Each function has a label, NAME_at, at the place where a stack has it.
#define FUNCTION(name, before, after) \
    extern const char name##_at[];    \
    __asm__(".text; .p2align 4; .skip 16, 0xcc; " before "; " #name "_at: " after)
#define WITH_TABLE(name, before, after) \
    FUNCTION(name, ".cfi_startproc; " before, after "; .cfi_endproc")
#define LINKS_FRAME                                                             \
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; mov %rsp, %rbp; " \
    ".cfi_def_cfa_register rbp; "

WITH_TABLE(root, ".cfi_undefined rip; call *%rax", "ud2");
WITH_TABLE(takes_24, "sub $24, %rsp; .cfi_def_cfa_offset 32; call *%rax", "ud2");
WITH_TABLE(leaf, "nop; syscall", "ret");
WITH_TABLE(linked, LINKS_FRAME "sub $16, %rsp; call *%rax", "leave; ret");
WITH_TABLE(variable, LINKS_FRAME "sub %rax, %rsp; call *%rax", "leave; ret");
WITH_TABLE(
    has_popped,
    "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; pop %rbp; .cfi_def_cfa_offset 8",
    "ret");
FUNCTION(tableless, "push %rbx; call *%rax", "pop %rbx; ret");
FUNCTION(endless, "1: call *%rax", "jmp 1b");
// The function before each of these two ends in a call that never returns.
FUNCTION(after_fixed, "push %rbp; mov %rsp, %rbp; sub $16, %rsp; call *%rax", "jmp .");
FUNCTION(after_variable, "push %rbp; mov %rsp, %rbp; sub %rax, %rsp; call *%rax", "jmp .");
FUNCTION(exits, "push %rax; call *%rax", "mov %eax, %edi; call endless_at; hlt");
FUNCTION(starts_program, "and $-16, %rsp; call endless_at", "hlt");
FUNCTION(starts_thread, "xor %ebp, %ebp; pop %rdi; call *%r9", "hlt");
WITH_TABLE(miscounts, "push %rbx; .cfi_def_cfa_offset 16; push $0; push $0; call *%rax",
           "add $16, %rsp; pop %rbx; ret");
FUNCTION(cold, "aborts: push %rax; jmp 1f; returning: sub $24, %rsp; 1: call *%rax",
         "add $24, %rsp; ret");
FUNCTION(calls_cold, "middle: push %rax; call aborts", "pop %rax; ret");
FUNCTION(calls_middle, "push %rax; call middle", "pop %rax; ret");
FUNCTION(calls_returning, "push %rax; call returning", "pop %rax; ret");
FUNCTION(trampoline, "nop", "mov $15, %eax; syscall");

// The linker puts it at the file's first byte.
extern const char __ehdr_start[];

#define PROGRAM UINT64_C(0x500000000000)
#define GENERATED UINT64_C(0x600000000000)
#define STACK UINT64_C(0x700000000000)
#define AT(name) (PROGRAM + (name##_at - __ehdr_start))
#define SLOT(index) (STACK + 8 * (uint64_t)(index))

enum { STACK_WORDS = 8192, RANDOM_SLOT = STACK_WORDS - 2, MAX_DEPTH = 20, IMAGE_SIZE = 4 << 20 };

struct fixture {
    struct fake_target fake;
    struct object_store *store;
    struct address_space space;
    struct unwinder *unwinder;
    uint64_t stack[STACK_WORDS];
    uint8_t image[IMAGE_SIZE], generated[1 << 16];
};

static void refresh_maps(struct fixture *it)
{
    address_space_update(&it->space, &it->fake.target, SPACE_OTHER_PROGRAM);
}

// The file's start, and its code from the page in which that begins, as the kernel would map them.
static void map_program(struct fixture *it, const char *path)
{
    CLEANUP(close_fd) int fd = open(path, O_RDONLY);
    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL;
    assert_null(elf_file_open(fd, &file));
    assert_true(pread(fd, it->image, IMAGE_SIZE, 0) > 0);
    size_t page = it->fake.target.page_size;
    vec_each(segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uint64_t offset = segment->p_offset / page * page;
        assert_true(segment->p_offset + segment->p_filesz <= IMAGE_SIZE);
        if (offset)
            fake_target_map(&it->fake,
                            (struct fake_region){PROGRAM, {it->image, offset}, .path = path});
        struct bytes code = {it->image + offset, segment->p_offset + segment->p_filesz - offset};
        fake_target_map(&it->fake,
                        (struct fake_region){PROGRAM + offset, code, true, path, offset});
    }
    refresh_maps(it);
}

static struct fixture *start_with(size_t page_size)
{
    struct fixture *it = mem_zeroed(1, sizeof(*it));
    fake_target_init(&it->fake, page_size);
    it->fake.start.random_addr = SLOT(RANDOM_SLOT);
    fake_target_map(&it->fake, (struct fake_region){
                                   STACK, .content = {(uint8_t *)it->stack, sizeof(it->stack)}});
    it->store = object_store_create(100, NULL);
    address_space_init(&it->space, it->store, page_size);
    it->unwinder = unwinder_create((struct debug_search){.root_fd = -1}, MAX_DEPTH);
    map_program(it, "/proc/self/exe");
    return it;
}

static void end(struct fixture **it)
{
    unwinder_destroy((*it)->unwinder);
    address_space_deinit(&(*it)->space);
    object_store_destroy((*it)->store);
    fake_target_deinit(&(*it)->fake);
    free(*it);
}

#define FIXTURE CLEANUP(end) struct fixture *it = start_with(4096)

static struct registers running_at(uint64_t pc, size_t sp_slot, uint64_t fp)
{
    struct registers registers = {.known = ALL_REGISTERS};
    registers.value[REGISTER_PC] = pc;
    registers.value[REGISTER_SP] = SLOT(sp_slot);
    registers.value[REGISTER_FP] = fp;
    return registers;
}

// As /proc shows it: without its frame pointer.
static struct registers blocked_in_leaf(void)
{
    return registers_of_blocked(&(struct syscall){syscall_number("futex"), {0}}, SLOT(0), AT(leaf));
}

static const struct stack *walk_copy(struct fixture *it, struct registers registers, size_t words)
{
    struct stack_memory memory;
    stack_memory_init(&memory, (struct stack_copy){STACK, {(uint8_t *)it->stack, 8 * words}});
    return unwinder_walk(it->unwinder, (struct walk_subject){&it->fake.target, .space = &it->space},
                         &registers, &memory);
}

static const struct stack *walk(struct fixture *it, struct registers registers)
{
    return walk_copy(it, registers, STACK_WORDS);
}

struct expected_frame {
    uint64_t runtime_addr;
    size_t sp_slot;
};

// A caller is reported inside its call, one byte before its return address.
#define CALLER(name, sp_slot) \
    {                         \
        AT(name) - 1, sp_slot \
    }

static void assert_frames(const struct stack *stack, enum stack_end end,
                          const struct expected_frame *expected, size_t count)
{
    assert_int_equal(stack->frames.len, count);
    for (size_t i = 0; i < count; i++) {
        const struct stack_frame *frame = &stack->frames.data[i];
        assert_int_equal(frame->address + (frame->object->is_jit ? 0 : PROGRAM),
                         expected[i].runtime_addr);
        assert_int_equal(frame->sp, SLOT(expected[i].sp_slot));
    }
    assert_int_equal(stack->end, end);
}

#define ASSERT_STACK(stack, end, ...)                             \
    do {                                                          \
        const struct expected_frame expected[] = {__VA_ARGS__};   \
        assert_frames(stack, end, expected, ARRAY_LEN(expected)); \
    } while (0)

TEST(tables_lead_to_the_root_whatever_the_page_size)
{
    for (size_t page_size = 4 << 10; page_size <= 64 << 10; page_size *= 4) {
        CLEANUP(end) struct fixture *it = start_with(page_size);
        it->stack[0] = AT(takes_24);
        it->stack[2] = AT(linked); // left over from an earlier call
        it->stack[4] = AT(root);
        ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                     CALLER(takes_24, 1), CALLER(root, 5));
    }
}

TEST(a_short_copy_is_marked_and_a_blocked_thread_is_read_further)
{
    FIXTURE;
    it->stack[0] = AT(takes_24);
    it->stack[4] = AT(root);
    struct registers registers = blocked_in_leaf();
    ASSERT_STACK(walk_copy(it, registers, 4), STACK_UNREADABLE, CALLER(leaf, 0),
                 CALLER(takes_24, 1));

    struct stack_memory memory;
    stack_memory_init_blocked(&memory, (struct stack_copy){STACK, {(uint8_t *)it->stack, 32}},
                              &it->fake.target);
    ASSERT_STACK(unwinder_walk(it->unwinder,
                               (struct walk_subject){&it->fake.target, .space = &it->space},
                               &registers, &memory),
                 STACK_COMPLETE, CALLER(leaf, 0), CALLER(takes_24, 1), CALLER(root, 5));
    assert_true(memory.went_beyond);
}

TEST(a_jump_through_a_register_is_not_taken_for_a_system_call)
{
    FIXTURE;
    struct registers registers = running_at(AT(has_popped), 0, 0);
    registers.in_syscall = true;
    assert_int_equal(walk(it, registers)->frames.data[0].address, AT(has_popped) - PROGRAM);
}

TEST(deep_recursion_keeps_the_innermost_frames)
{
    FIXTURE;
    for (size_t slot = 0; slot < 400; slot += 4)
        it->stack[slot] = AT(takes_24);
    const struct stack *stack = walk(it, running_at(AT(leaf), 0, 0));
    assert_int_equal(stack->end, STACK_TOO_DEEP);
    assert_int_equal(stack->frames.len, MAX_DEPTH);
    assert_int_equal(stack->frames.data[0].address, AT(leaf) - PROGRAM);
}

TEST(a_missing_frame_pointer_comes_from_the_code_or_is_asked_for)
{
    FIXTURE;
    it->stack[0] = AT(linked);
    it->stack[4] = AT(root);
    ASSERT_STACK(walk(it, blocked_in_leaf()), STACK_COMPLETE, CALLER(leaf, 0), CALLER(linked, 1),
                 CALLER(root, 5));
    it->stack[0] = AT(variable);
    ASSERT_STACK(walk(it, blocked_in_leaf()), STACK_NEEDS_REGISTERS, CALLER(leaf, 0),
                 CALLER(variable, 1));
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, SLOT(3))), STACK_COMPLETE, {AT(leaf), 0},
                 CALLER(variable, 1), CALLER(root, 5));
}

TEST(a_snapshot_in_an_epilogue_needs_nothing_below_the_stack_pointer)
{
    FIXTURE;
    it->stack[0] = AT(variable);
    it->stack[21] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(has_popped), 0, SLOT(20))), STACK_COMPLETE,
                 {AT(has_popped), 0}, CALLER(variable, 1), CALLER(root, 22));
}

TEST(without_a_table_a_step_must_land_after_a_call)
{
    FIXTURE;
    it->stack[0] = AT(tableless);
    it->stack[2] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                 CALLER(tableless, 1), CALLER(root, 3));
    const uint64_t not_return_addresses[] = {AT(leaf), SLOT(9), 0};
    for (size_t i = 0; i < ARRAY_LEN(not_return_addresses); i++) {
        it->stack[2] = not_return_addresses[i];
        ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                     CALLER(tableless, 1));
    }
}

TEST(the_stack_is_never_searched_for_a_caller)
{
    FIXTURE;
    it->stack[0] = AT(endless);
    for (size_t slot = 1; slot < 100; slot++)
        it->stack[slot] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, SLOT(5))), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                 CALLER(endless, 1));
}

TEST(a_function_does_not_get_the_prologue_of_the_one_before)
{
    FIXTURE;
    it->stack[1] = AT(linked);
    it->stack[5] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(after_fixed), 1, SLOT(4))), STACK_NO_UNWIND_INFO,
                 {AT(after_fixed), 1});
    ASSERT_STACK(walk(it, running_at(AT(after_variable), 1, SLOT(4))), STACK_NO_UNWIND_INFO,
                 {AT(after_variable), 1});
}

TEST(a_function_that_never_returns_is_left_by_its_own_prologue)
{
    FIXTURE;
    it->stack[3] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(after_fixed), 0, SLOT(2))), STACK_COMPLETE,
                 {AT(after_fixed), 0}, CALLER(root, 4));
    ASSERT_STACK(walk(it, running_at(AT(after_variable), 0, SLOT(2))), STACK_COMPLETE,
                 {AT(after_variable), 0}, CALLER(root, 4));
}

TEST(exiting_with_a_result_is_a_root_only_next_to_the_first_call)
{
    FIXTURE;
    it->stack[0] = AT(exits);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                 CALLER(exits, 1));
    const uint64_t first_calls[] = {AT(starts_program), AT(starts_thread)};
    for (size_t i = 0; i < ARRAY_LEN(first_calls); i++) {
        it->stack[6] = first_calls[i];
        it->stack[2] = 0;
        ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                     CALLER(exits, 1));
        it->stack[2] = AT(exits);
        ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                     CALLER(exits, 1));
    }
    it->stack[0] = AT(starts_thread);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                 CALLER(starts_thread, 1));
}

TEST(the_code_overrules_a_table_that_leads_to_no_return_address)
{
    FIXTURE;
    it->stack[0] = AT(miscounts);
    it->stack[4] = AT(root);
    for (it->stack[2] = 0; it->stack[2] < 2; it->stack[2]++)
        ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                     CALLER(miscounts, 1), CALLER(root, 5));
    it->stack[2] = 0;
    it->stack[4] = 1;
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                 CALLER(miscounts, 1));
    // A fiber whose first return address is null, by the table and by the code.
    it->stack[4] = 0;
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                 CALLER(miscounts, 1));
}

TEST(a_small_frame_next_to_the_first_stack_pointer_keeps_its_caller)
{
    FIXTURE;
    it->fake.start.initial_sp = SLOT(2);
    refresh_maps(it);
    it->stack[1] = AT(endless);
    ASSERT_STACK(walk(it, running_at(AT(tableless), 0, 0)), STACK_COMPLETE, {AT(tableless), 0},
                 CALLER(endless, 2));
}

TEST(an_unused_page_of_generated_code_changes_no_other_step)
{
    FIXTURE;
    fake_target_map(&it->fake, (struct fake_region){GENERATED,
                                                    {it->generated, sizeof(it->generated)},
                                                    .is_executable = true});
    refresh_maps(it);
    // The frame pointer is the caller's, and would lead past it.
    it->stack[0] = AT(linked);
    it->stack[4] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(endless), 0, SLOT(3))), STACK_NO_UNWIND_INFO,
                 {AT(endless), 0});
}

TEST(a_cold_part_does_not_get_the_frame_of_the_next)
{
    FIXTURE;
    it->stack[0] = AT(cold);
    it->stack[2] = AT(calls_cold);
    it->stack[4] = AT(calls_middle);
    it->stack[6] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_NO_UNWIND_INFO, {AT(leaf), 0},
                 CALLER(cold, 1));
    // If the call does return, the same code is the function's own.
    it->stack[4] = AT(calls_returning);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                 CALLER(cold, 1), CALLER(calls_returning, 5), CALLER(root, 7));
}

TEST(a_signal_frame_leads_to_the_interrupted_instruction)
{
    FIXTURE;
    it->stack[0] = AT(trampoline);
    uint64_t *saved = &it->stack[1 + offsetof(ucontext_t, uc_mcontext.gregs) / 8];
    saved[REG_RIP] = AT(leaf);
    saved[REG_RSP] = SLOT(500);
    it->stack[500] = AT(root);
    ASSERT_STACK(walk(it, running_at(AT(leaf), 0, 0)), STACK_COMPLETE, {AT(leaf), 0},
                 {AT(trampoline), 1}, {AT(leaf), 500}, CALLER(root, 501));
}

// Two frames of it, linked by their frame pointers. The outer one has no caller's frame pointer.
static struct registers enter_generated_code(struct fixture *it, uint64_t outer_return_address)
{
    memset(it->generated, 0x90, sizeof(it->generated)); // nop
    fake_target_map(&it->fake, (struct fake_region){GENERATED,
                                                    {it->generated, sizeof(it->generated)},
                                                    .is_executable = true});
    // Maps that were slow to read, as on a busy machine, would not be read again so soon.
    it->space.read_cost_ns = 0;
    it->stack[2] = SLOT(6);
    it->stack[3] = GENERATED + 0x200;
    it->stack[7] = outer_return_address;
    return running_at(GENERATED + 0x100, 0, SLOT(2));
}

TEST(code_that_is_generated_later_is_found_and_walked_by_its_frame_pointers)
{
    FIXTURE;
    ASSERT_STACK(walk(it, enter_generated_code(it, AT(root))), STACK_COMPLETE,
                 {GENERATED + 0x100, 0}, {GENERATED + 0x1ff, 4}, CALLER(root, 8));
}

TEST(a_runtime_takes_steps_only_in_a_process_that_has_it_loaded)
{
    FIXTURE;
    struct registers registers = enter_generated_code(it, GENERATED + 0x300);
    const struct stack *stack = walk(it, registers);
    assert_int_equal(stack->frames.len, 3);
    assert_int_equal(stack->end, STACK_NO_UNWIND_INFO);

    // To Erlang, a return address that follows no call, with no frame pointer, is a root.
    char folder[] = "/tmp/pmp-test-XXXXXX";
    CLEANUP(free_ptr) char *beam = mem_printf("%s/beam.smp", mkdtemp(folder));
    assert_int_equal(symlink("/proc/self/exe", beam), 0);
    CLEANUP(end) struct fixture *erlang = start_with(4096);
    address_space_drop_all(&erlang->space);
    object_store_sweep(erlang->store, false, (struct object_witness){0});
    map_program(erlang, beam);
    stack = walk(erlang, enter_generated_code(erlang, GENERATED + 0x300));
    assert_true(unlink(beam) == 0 && rmdir(folder) == 0);
    assert_int_equal(stack->frames.len, 3);
    assert_int_equal(stack->end, STACK_COMPLETE);
}

TEST(an_exec_and_a_swapped_library_are_noticed)
{
    FIXTURE;
    it->stack[0] = AT(root);
    walk(it, running_at(AT(leaf), 0, 0));
    assert_int_equal(address_space_check(&it->space, &it->fake.target), SPACE_SAME);
    it->image[100] ^= 1;
    assert_int_equal(address_space_check(&it->space, &it->fake.target), SPACE_OTHER_LIBRARIES);
    it->stack[RANDOM_SLOT]++;
    assert_int_equal(address_space_check(&it->space, &it->fake.target), SPACE_OTHER_PROGRAM);
}

TEST(a_copy_is_not_named_from_a_library_that_came_after_it)
{
    FIXTURE;
    it->stack[0] = AT(root);
    it->image[100] ^= 1;
    const struct stack *stack = walk(it, running_at(AT(leaf), 0, 0));
    assert_int_equal(stack->end, STACK_MISSED);
    assert_int_equal(stack->frames.len, 0);
}

TEST(generated_code_keeps_its_object_until_an_exec)
{
    FIXTURE;
    const struct object *jit = walk(it, enter_generated_code(it, AT(root)))->frames.data[0].object;
    // As when it is read through a thread that has just exited.
    it->fake.start.random_addr = 0;
    refresh_maps(it);
    it->fake.start.random_addr = SLOT(RANDOM_SLOT);
    refresh_maps(it);
    assert_ptr_equal(address_space_jit(&it->space, &it->fake.target), jit);
    it->stack[RANDOM_SLOT]++;
    refresh_maps(it);
    assert_ptr_not_equal(address_space_jit(&it->space, &it->fake.target), jit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_lead_to_the_root_whatever_the_page_size),
        cmocka_unit_test(a_short_copy_is_marked_and_a_blocked_thread_is_read_further),
        cmocka_unit_test(a_jump_through_a_register_is_not_taken_for_a_system_call),
        cmocka_unit_test(deep_recursion_keeps_the_innermost_frames),
        cmocka_unit_test(a_missing_frame_pointer_comes_from_the_code_or_is_asked_for),
        cmocka_unit_test(a_snapshot_in_an_epilogue_needs_nothing_below_the_stack_pointer),
        cmocka_unit_test(without_a_table_a_step_must_land_after_a_call),
        cmocka_unit_test(the_stack_is_never_searched_for_a_caller),
        cmocka_unit_test(a_function_does_not_get_the_prologue_of_the_one_before),
        cmocka_unit_test(a_function_that_never_returns_is_left_by_its_own_prologue),
        cmocka_unit_test(exiting_with_a_result_is_a_root_only_next_to_the_first_call),
        cmocka_unit_test(the_code_overrules_a_table_that_leads_to_no_return_address),
        cmocka_unit_test(a_small_frame_next_to_the_first_stack_pointer_keeps_its_caller),
        cmocka_unit_test(an_unused_page_of_generated_code_changes_no_other_step),
        cmocka_unit_test(a_cold_part_does_not_get_the_frame_of_the_next),
        cmocka_unit_test(a_signal_frame_leads_to_the_interrupted_instruction),
        cmocka_unit_test(code_that_is_generated_later_is_found_and_walked_by_its_frame_pointers),
        cmocka_unit_test(a_runtime_takes_steps_only_in_a_process_that_has_it_loaded),
        cmocka_unit_test(an_exec_and_a_swapped_library_are_noticed),
        cmocka_unit_test(a_copy_is_not_named_from_a_library_that_came_after_it),
        cmocka_unit_test(generated_code_keeps_its_object_until_an_exec),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
