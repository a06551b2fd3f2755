// Everything that pmp itself parses in an ELF file: headers, unwind entries, symbols, PLT stubs,
// MiniDebugInfo, Go's table, and the framing and range lists of DWARF.
#include "pmp/runtime/go/table.h"
#include "pmp/symbol/dwarf_file.h"
#include "pmp/symbol/dwarf_ranges.h"
#include "pmp/symbol/module_symbols.h"
#include "pmp/symbol/owned_elf.h"
#include "tests/fuzz/as_file.h"

enum { ADDRESS_COUNT = 48, ADDRESS_STEP = 13 };

static void read_symbols(const struct elf_file *file, const uint64_t *addresses)
{
    CLEANUP(module_symbols_deinit) struct module_symbols symbols = {.code = file};
    struct symbol_name names[ADDRESS_COUNT];
    for (enum symbol_kind kind = SYMBOL_CODE; kind <= SYMBOL_DATA; kind++) {
        module_symbols_find(&symbols, kind, (struct addresses){addresses, ADDRESS_COUNT}, names,
                            NULL);
        for (size_t i = 0; i < ADDRESS_COUNT; i++)
            free(names[i].name);
    }
}

static void read_tables(const struct elf_file *file, const uint64_t *addresses)
{
    CLEANUP(frame_table_destroy_at_exit) struct frame_table *frames = frame_table_create(file);
    CLEANUP(go_table_destroy_at_exit) struct go_table *go = go_table_create(file);
    for (size_t i = 0; i < ADDRESS_COUNT; i++) {
        struct frame_entry entry;
        if (frame_table_find(frames, addresses[i], &entry) &&
            (addresses[i] < entry.start || addresses[i] >= entry.end))
            abort();
        struct go_frame frame;
        if (go && go_table_frame(go, addresses[i], &frame) && *frame.name &&
            strcmp(go_table_resolve(go, addresses[i]).frames->function, frame.name) != 0)
            abort();
    }
}

static void read_dwarf(const struct elf_file *file)
{
    CLEANUP(dwarf_file_close_at_exit) struct dwarf_file *dwarf = dwarf_file_open(file, false);
    if (!dwarf)
        return;
    size_t size;
    for (uint64_t at = 0; (size = dwarf_file_unit(dwarf, at, &at).size);)
        at += size;
    struct range_context context = {.offset_size = 4,
                                    .lists = dwarf_file_section(dwarf, SECTION_RNGLISTS),
                                    .addresses = dwarf_file_section(dwarf, SECTION_ADDR)};
    CLEANUP(vec_deinit) range_list ranges = {0};
    for (context.version = 4; context.version <= 5; context.version++)
        for (uint64_t where = 0; where < 32; where++)
            range_list_read(&context, where / 2, where % 2, &ranges);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(owned_elf_close_at_exit) struct elf_file *file = owned_elf_open(as_file(data, size));
    if (!file)
        return 0;
    uint64_t addresses[ADDRESS_COUNT] = {0};
    vec_each(segment, &file->segments)
        for (size_t i = 0; (segment->p_flags & PF_X) && i < ADDRESS_COUNT; i++)
            addresses[i] = (uint32_t)segment->p_vaddr + ADDRESS_STEP * i;
    read_symbols(file, addresses);
    read_tables(file, addresses);
    read_dwarf(file);
    return 0;
}
