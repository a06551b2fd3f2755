#include "pmp/arch/plt_stub.h"

static bool skip(struct cursor *in, const char *code)
{
    size_t size = strlen(code);
    bool found = size <= cursor_remaining(in) && memcmp(in->in.data + in->offset, code, size) == 0;
    return found && cursor_take(in, size).size;
}

static uint64_t slot_of_stub(struct cursor in, uint64_t section_vaddr)
{
    skip(&in, "\xf3\x0f\x1e\xfa"); // endbr64
    if (skip(&in, "\x41\xbb"))     // mold's mov $index, %r11d
        cursor_take(&in, 4);
    skip(&in, "\xf2");          // bnd
    if (!skip(&in, "\xff\x25")) // jmp *slot(%rip)
        return 0;
    int64_t distance = cursor_int(&in, 4);
    return in.failed ? 0 : section_vaddr + in.offset + distance;
}

uint64_t plt_stub_slot(struct bytes section, uint64_t section_vaddr, uint64_t elf_vaddr)
{
    // Stubs take 8 or 16 bytes, and the section does not always say which.
    uint64_t offset = elf_vaddr - section_vaddr;
    return slot_of_stub(cursor_at(section, offset - offset % 8), section_vaddr)
               ?: slot_of_stub(cursor_at(section, offset - offset % 16), section_vaddr);
}
