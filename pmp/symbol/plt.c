#include "pmp/symbol/plt.h"

#include "pmp/arch/plt_stub.h"
#include "pmp/symbol/symbol_table.h"

static void find_target(const struct elf_file *file, const char *relocations, uint64_t slot,
                        struct plt_target *target)
{
    struct cursor in = cursor_at(elf_file_section_bytes(file, relocations), 0);
    while (cursor_remaining(&in)) {
        uint64_t place = cursor_uint(&in, 8), symbol = ELF64_R_SYM(cursor_uint(&in, 8));
        uint64_t addend = cursor_uint(&in, 8);
        if (place != slot)
            continue;
        if (symbol)
            target->name = symbol_table_name(symbol_table_load(file, true), symbol);
        else
            target->resolver_vaddr = addend;
        return;
    }
}

void plt_match(const struct elf_file *file, struct addresses elf_vaddrs, struct plt_target *targets)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t s = 0; s < ARRAY_LEN(sections); s++) {
        GElf_Shdr header;
        if (!elf_file_section(file, sections[s], &header))
            continue;
        for (size_t i = addresses_from(elf_vaddrs, header.sh_addr);
             i < elf_vaddrs.len && elf_vaddrs.data[i] - header.sh_addr < header.sh_size; i++) {
            targets[i].is_stub = true;
            uint64_t slot = plt_stub_slot(elf_file_section_bytes(file, sections[s]), header.sh_addr,
                                          elf_vaddrs.data[i]);
            if (slot)
                find_target(file, ".rela.plt", slot, &targets[i]);
            if (slot && !targets[i].name && !targets[i].resolver_vaddr)
                find_target(file, ".rela.dyn", slot, &targets[i]);
        }
    }
}
