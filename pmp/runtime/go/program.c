#include "pmp/runtime/go/program.h"

#include "pmp/arch/go.h"

// The file is searched, since reading the process would load all those pages into it.
static void find_types(const struct runtime_module *module, const char *section,
                       struct peek *memory, struct go_threads *threads)
{
    enum { PART = 1 << 16, WORD = 8 };
    GElf_Shdr header;
    if (!elf_file_section(module->exports.file, section, &header))
        return;
    CLEANUP(free_ptr) uint8_t *part = mem_resize(NULL, PART + GO_DESCRIPTOR_SIZE, 1);
    for (uint64_t done = 0; done < header.sh_size && !go_threads_are_known(threads); done += PART) {
        uint64_t vaddr = header.sh_addr + done;
        size_t size = elf_file_read(module->exports.file, vaddr, part, PART + GO_DESCRIPTOR_SIZE);
        for (size_t at = 0; at < PART && at + GO_DESCRIPTOR_SIZE <= size; at += WORD)
            if (go_may_be_descriptor(part + at) && !go_threads_are_known(threads))
                go_threads_learn(threads, memory, module->bias + vaddr + at);
    }
}

size_t go_program_variables(const struct runtime_module *module, const struct go_table *table,
                            const char *function, uint64_t addrs[MOST_GO_LISTS])
{
    uint8_t code[4096];
    struct go_extent adder = go_table_find(table, function);
    size_t size = elf_file_read(module->exports.file, adder.entry, code,
                                adder.size < sizeof(code) ? adder.size : sizeof(code));
    return go_loaded_variables((struct bytes){code, size}, module->bias + adder.entry, addrs,
                               MOST_GO_LISTS);
}

static void read_function(const struct go_table *table, struct go_extent extent, uint64_t bias,
                          struct go_known_function *function)
{
    function->code = (struct address_range){bias + extent.entry, 0};
    struct go_frame frame;
    for (uint64_t *size = &function->code.size;
         *size < extent.size && *size < LONGEST_GO_FUNCTION &&
         go_table_frame(table, extent.entry + *size, &frame);)
        function->frame_sizes[(*size)++] = (int16_t)frame.sp_delta;
}

bool go_program_read(const struct runtime_module *module, struct peek *memory,
                     struct go_program *program)
{
    static const char *const names[GO_FUNCTION_COUNT] = {
        [GO_CALL_C] = "runtime.asmcgocall",         [GO_CALL_FROM_C] = "runtime.cgocallback",
        [GO_SYSTEM_STACK] = "runtime.systemstack",  [GO_MORE_STACK] = "runtime.morestack",
        [GO_SCHEDULE] = "runtime.schedule",         [GO_SIGNAL_HANDLER] = "runtime.sigtramp",
        [GO_PREEMPT] = "runtime.asyncPreempt",      [GO_FAULT] = "runtime.sigpanic",
        [GO_MONOTONIC_CLOCK] = "runtime.nanotime1", [GO_WALL_CLOCK] = "time.now"};
    CLEANUP(go_table_destroy_at_exit)
    struct go_table *table = go_table_create(module->exports.file);
    if (!table)
        return false;
    struct go_extent text = go_table_text(table);
    program->text = (struct address_range){module->bias + text.entry, text.size};
    for (size_t i = 0; i < GO_FUNCTION_COUNT; i++)
        read_function(table, go_table_find(table, names[i]), module->bias, &program->functions[i]);
    // Where it exists, time.now is an ordinary function that calls it.
    struct go_extent wall_clock = go_table_find(table, "runtime.walltime");
    if (wall_clock.size)
        read_function(table, wall_clock, module->bias, &program->functions[GO_WALL_CLOCK]);
    // That function adds each new thread to the list.
    program->threads.list_count =
        go_program_variables(module, table, "runtime.mcommoninit", program->threads.lists);
    static const char *const sections[] = {".go.type", ".rodata", ".data.rel.ro"};
    for (size_t i = 0; i < ARRAY_LEN(sections); i++)
        find_types(module, sections[i], memory, &program->threads);
    return true;
}
