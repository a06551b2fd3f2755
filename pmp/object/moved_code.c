#include "pmp/object/moved_code.h"

// A file's data follows its code, and is not the start of the file.
const struct map_row *moved_code_neighbour(const struct maps *maps, const struct map_row *row)
{
    enum { MOST_ROWS_ON = 4 };
    const struct map_row *end = maps->rows.data + maps->rows.len;
    for (const struct map_row *next = row + 1; next < end && next <= row + MOST_ROWS_ON; next++) {
        if (row->inode && next->inode == row->inode && next->device == row->device)
            return NULL;
        if (next->inode && next->file_offset)
            return next;
        if (next->inode && next->start != next[-1].end)
            return NULL;
    }
    return NULL;
}

// A few places are compared, and most must agree: a debugger or a probe may have changed one.
static bool holds_segment(const struct target *target, const struct map_row *row,
                          const struct elf_file *file, const GElf_Phdr *code, uint64_t bias)
{
    enum { PLACES = 4, SIZE = 64 };
    uint64_t start = code->p_vaddr + bias, end = start + code->p_filesz;
    start = start > row->start ? start : row->start;
    end = end < row->end ? end : row->end;
    int agreeing = 0;
    for (int i = 0; i < PLACES && start + SIZE <= end; i++) {
        uint64_t addr = start + (end - start - SIZE) / (PLACES - 1) * i;
        uint8_t in_memory[SIZE], in_file[SIZE];
        agreeing += target_read_all(target, addr, in_memory, SIZE) &&
                    elf_file_read(file, addr - bias, in_file, SIZE) == SIZE &&
                    memcmp(in_memory, in_file, SIZE) == 0;
    }
    return agreeing >= PLACES - 1;
}

bool moved_code_confirm(const struct target *target, const struct map_row *row,
                        const struct map_row *neighbour, const struct elf_file *file,
                        uint64_t *bias)
{
    vec_each(segment, &file->segments) {
        if (!elf_segment_bias(segment, neighbour->start, neighbour->file_offset, target->page_size,
                              bias))
            continue;
        vec_each(code, &file->segments)
            if (code->p_type == PT_LOAD && (code->p_flags & PF_X) &&
                holds_segment(target, row, file, code, *bias))
                return true;
    }
    return false;
}
