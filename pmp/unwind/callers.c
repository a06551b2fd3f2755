#include "pmp/unwind/callers.h"

// The whole file is read, on the sampler's time.
enum { LARGEST_FILE = 64 << 20, PART_SIZE = 1 << 16, WORD = 8 };

// As an exported symbol, a relocation or a pointer.
static bool holds_address(struct bytes part, uint64_t elf_vaddr)
{
    for (size_t at = 0; at + WORD <= part.size; at += WORD)
        if (memcmp(part.data + at, &elf_vaddr, WORD) == 0)
            return true;
    return false;
}

// False if there is another way in, or there are too many.
static bool add_calls(struct code_search search, struct bytes code, uint64_t elf_vaddr,
                      struct callers *callers)
{
    uint64_t after;
    for (enum code_entry entry; (entry = code_next_entry(search, code, elf_vaddr, &after));) {
        if (entry != ENTRY_BY_CALL || callers->count == MOST_CALLERS)
            return false;
        callers->return_vaddrs[callers->count++] = after;
        code = (struct bytes){code.data + (after - elf_vaddr), code.size - (after - elf_vaddr)};
        elf_vaddr = after;
    }
    return true;
}

static bool search_segment(const struct elf_file *file, const GElf_Phdr *segment,
                           struct code_search search, struct callers *callers)
{
    CLEANUP(free_ptr) uint8_t *buffer = mem_resize(NULL, PART_SIZE, 1);
    for (uint64_t done = -segment->p_vaddr % WORD; done < segment->p_filesz; done += PART_SIZE) {
        uint64_t elf_vaddr = segment->p_vaddr + done;
        struct bytes part = {buffer, elf_file_read(file, elf_vaddr, buffer, PART_SIZE)};
        if (!part.size || holds_address(part, search.start) ||
            (segment->p_flags & PF_X && !add_calls(search, part, elf_vaddr, callers)))
            return false;
    }
    return true;
}

struct callers callers_find(const struct elf_file *file, struct code_reader reader,
                            uint64_t elf_vaddr, uint64_t start, uint64_t end)
{
    struct code_search search =
        end ? (struct code_search){reader, start, end} : code_run_around(reader, elf_vaddr);
    struct callers callers = {0}, none = {0};
    uint64_t size = 0;
    vec_each(segment, &file->segments)
        size +=
            segment->p_type == PT_LOAD && segment->p_filesz <= file->size ? segment->p_filesz : 0;
    if (search.start == search.end || size > LARGEST_FILE)
        return none;
    vec_each(segment, &file->segments)
        if (segment->p_type == PT_LOAD && !search_segment(file, segment, search, &callers))
            return none;
    return callers;
}
