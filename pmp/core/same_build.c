#include "pmp/core/same_build.h"

#include <sys/param.h>
#include <unistd.h>

// Stripping changes only what the header says of sections.
static bool has_same_first_page(const struct core_file *core, uint64_t head_addr,
                                const struct elf_file *file)
{
    union {
        Elf64_Ehdr header;
        uint8_t bytes[CORE_HEAD_SIZE];
    } pages[2] = {0};
    size_t size = MIN(elf_file_loaded_size(file, file->base_vaddr), CORE_HEAD_SIZE);
    if (size < sizeof(Elf64_Ehdr) || core_file_read(core, head_addr, &pages[0], size) != size ||
        elf_file_read(file, file->base_vaddr, &pages[1], size) != size)
        return false;
    for (size_t i = 0; i < ARRAY_LEN(pages); i++)
        pages[i].header.e_shoff = pages[i].header.e_shnum = pages[i].header.e_shstrndx = 0;
    return memcmp(pages[0].bytes, pages[1].bytes, size) == 0;
}

// patchelf moves a build id out of the first page, into a segment that a core holds too.
static enum build_match compare_section(const struct core_file *core, uint64_t head_addr,
                                        const struct elf_file *file, const char *name)
{
    GElf_Shdr section;
    uint8_t held[256], own[sizeof(held)];
    if (!elf_file_section(file, name, &section) || section.sh_size > sizeof(held))
        return BUILD_STARTS_ALIKE;
    size_t size = section.sh_size;
    if (core_file_read(core, head_addr + section.sh_addr - file->base_vaddr, held, size) != size ||
        elf_file_read(file, section.sh_addr, own, size) != size)
        return BUILD_STARTS_ALIKE;
    return memcmp(held, own, size) == 0 ? BUILD_IS_SAME : BUILD_DIFFERS;
}

// The first and the last byte of each segment must have been mapped where the file wants them.
static bool fits_mappings(const struct core_file *core, uint64_t head_addr,
                          const struct elf_file *file)
{
    vec_each(segment, &file->segments) {
        if (segment->p_type != PT_LOAD || !segment->p_filesz)
            continue;
        uint64_t first = head_addr + segment->p_vaddr - file->base_vaddr;
        uint64_t last = first + segment->p_filesz - 1;
        int fitting = 0;
        vec_each(range, &core->notes.file_ranges) {
            if (range->start - range->file_offset == first - segment->p_offset)
                fitting += (first >= range->start && first < range->end) +
                           (last >= range->start && last < range->end);
        }
        if (fitting < 2)
            return false;
    }
    return file->segments.len;
}

enum build_match same_build(const struct core_file *core, uint64_t head_addr,
                            const struct elf_file *head, const struct elf_file *file)
{
    if (!head)
        return fits_mappings(core, head_addr, file) ? BUILD_FITS_MAPPINGS : BUILD_DIFFERS;
    if (*head->build_id)
        return strcmp(head->build_id, file->build_id) == 0 ? BUILD_IS_SAME : BUILD_DIFFERS;
    if (!has_same_first_page(core, head_addr, file))
        return BUILD_DIFFERS;
    return compare_section(core, head_addr, file,
                           *file->build_id ? ".note.gnu.build-id" : ".note.go.buildid");
}

bool same_image(const struct core_file *core, const char *path, int fd)
{
    enum { FEWEST_PAGES = 16, MOST_PAGES = 1024, STRIDE = 8 * CORE_HEAD_SIZE };
    static const uint8_t zeros[CORE_HEAD_SIZE];
    uint8_t held[CORE_HEAD_SIZE], own[CORE_HEAD_SIZE];
    size_t tried = 0, compared = 0, equal = 0;
    vec_each(range, &core->notes.file_ranges) {
        for (uint64_t at = 0;
             at < range->end - range->start && strcmp(range->path, path) == 0 &&
             core_file_read(core, range->start + at, held, sizeof(held)) == sizeof(held) &&
             ++tried <= MOST_PAGES;
             at += STRIDE) {
            if (memcmp(held, zeros, sizeof(held)) == 0)
                continue;
            compared++;
            equal += pread(fd, own, sizeof(own), (off_t)(range->file_offset + at)) == sizeof(own) &&
                     memcmp(held, own, sizeof(own)) == 0;
        }
    }
    return equal >= FEWEST_PAGES && 2 * equal > compared;
}
