#include "pmp/arch/plt_stub.h"

#include "pmp/arch/instruction.h"

static uint32_t word_at(struct bytes section, uint64_t offset)
{
    struct cursor in = cursor_at(section, offset);
    return cursor_uint(&in, INSTRUCTION_SIZE);
}

// adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17. Branch protection adds an
// instruction at either end, and padding.
uint64_t plt_stub_slot(struct bytes section, uint64_t section_vaddr, uint64_t elf_vaddr)
{
    enum { LONGEST = 24 };
    uint64_t here = (elf_vaddr - section_vaddr) / INSTRUCTION_SIZE * INSTRUCTION_SIZE;
    here += word_at(section, here) == WORD_BTI ? INSTRUCTION_SIZE : 0;
    for (uint64_t back = 0; back < LONGEST && back <= here; back += INSTRUCTION_SIZE) {
        uint64_t at = here - back, page;
        struct instruction load = instruction_of_word(word_at(section, at + INSTRUCTION_SIZE));
        if (word_loads_address(word_at(section, at), section_vaddr + at, &page) &&
            load.kind == INSTRUCTION_LOAD)
            return word_at(section, at - INSTRUCTION_SIZE) == WORD_SAVES_FOR_LOADER
                       ? 0
                       : page + load.value;
    }
    return 0;
}
