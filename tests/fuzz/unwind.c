// Call-frame instructions through libunwind, machine code through the frame analysis, and the text
// of /proc files: what a target can put in front of the sampler.
#include "pmp/arch/code.h"
#include "pmp/proc/procfs.h"
#include "pmp/target/maps.h"
#include "pmp/unwind/cfi.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t read_input(void *input, uint64_t addr, void *buffer, size_t size)
{
    struct cursor in = cursor_at(*(struct bytes *)input, addr);
    struct bytes taken =
        cursor_take(&in, size < cursor_remaining(&in) ? size : cursor_remaining(&in));
    if (taken.size)
        memcpy(buffer, taken.data, taken.size);
    return taken.size;
}

static void run_cfi(struct bytes input)
{
    static const uint8_t usual_start[] = {0x0c, 7, 8, 0x90, 1};
    struct frame_entry entry = {
        0x1000, 0x1100, 1, -8, REGISTER_PC, false, {usual_start, sizeof(usual_start)}, input};
    struct cfi *cfi = cfi_create();
    CLEANUP(free_ptr) void *rule = cfi_make_rule(cfi, &entry, 0x1020);
    struct stack_memory memory;
    stack_memory_init(&memory, (struct stack_copy){0, input});
    struct registers registers = {.known = ALL_REGISTERS};
    cfi_start(cfi, &registers, &memory);
    for (int depth = 0; rule && depth < 4 && cfi_apply(cfi, rule) == CFI_STEPPED; depth++) {
    }
    cfi_destroy(cfi);
}

static void run_code(struct bytes input)
{
    struct code_reader reader = {read_input, &input};
    struct frame_layout layout;
    code_follow_to_return(reader, (struct code_question){.budget = 1000}, &layout);
    code_moves_sp(input);
    code_frame_size(input, input.size / 2);
    code_frame_size_near(reader, input.size / 2);
    code_follows_call(reader, input.size);
}

static void run_proc(struct bytes input)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    text_append(&maps.text, (const char *)input.data, input.size);
    proc_parse_stat(maps.text.data, &(struct proc_stat){0});
    proc_parse_syscall(maps.text.data, &(struct proc_syscall){0});
    proc_parse_schedstat(maps.text.data, &(struct proc_schedstat){0});
    proc_inner_id(maps.text.data);
    maps_parse(&maps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    run_cfi(input);
    run_code(input);
    run_proc(input);
    return 0;
}
