#include "pmp/object/image_copy.h"

#include "pmp/object/elf_file.h"

#include <sys/mman.h>
#include <unistd.h>

// Reading makes the target's pages resident, and delays a tick.
enum { MAX_IMAGE_SIZE = 64 << 20, MAX_DYNAMIC_ENTRIES = 512 };

static void copy_range(const struct target *target, uint64_t addr, uint64_t size, int fd,
                       uint64_t offset)
{
    char chunk[1 << 16];
    for (uint64_t done = 0; done < size && offset + done < MAX_IMAGE_SIZE; done += sizeof(chunk)) {
        size_t wanted = size - done < sizeof(chunk) ? size - done : sizeof(chunk);
        size_t got = target_read(target, addr + done, chunk, wanted);
        if (pwrite(fd, chunk, got, (off_t)(offset + done)) != (ssize_t)wanted)
            return;
    }
}

// glibc's loader adds the load address to these entries.
static void unrelocate_dynamic(const struct elf_file *file, uint64_t bias)
{
    const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    for (size_t i = 0; segment && i < MAX_DYNAMIC_ENTRIES; i++) {
        Elf64_Dyn entry;
        off_t offset = (off_t)(segment->p_offset + i * sizeof(entry));
        if (pread(file->fd, &entry, sizeof(entry), offset) != sizeof(entry) || !entry.d_tag)
            return;
        bool is_address = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
                          entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
        if (!is_address || entry.d_un.d_ptr < bias)
            continue;
        entry.d_un.d_ptr -= bias;
        if (pwrite(file->fd, &entry, sizeof(entry), offset) < 0)
            return;
    }
}

static bool drop_sections(int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
        return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof(header), 0) == sizeof(header);
}

int image_copy(const struct target *target, const struct maps *maps, const struct map_row *head_row)
{
    int fd = memfd_create("pmp-image", MFD_CLOEXEC);
    if (fd < 0)
        return -1;
    // The vdso is mapped whole.
    if (!head_row->inode) {
        copy_range(target, head_row->start, head_row->end - head_row->start, fd, 0);
        return fd;
    }
    for (const struct map_row *row = head_row;
         row <= vec_last(&maps->rows) && row->start - head_row->start < MAX_IMAGE_SIZE; row++)
        if (row->inode == head_row->inode && row->device == head_row->device && row->is_readable)
            copy_range(target, row->start, row->end - row->start, fd, row->file_offset);

    CLEANUP(elf_file_close_at_exit) struct elf_file *file = NULL;
    if (drop_sections(fd))
        error_destroy(elf_file_open(fd, &file));
    if (file)
        unrelocate_dynamic(file, head_row->start - file->base_vaddr);
    return fd;
}

int image_copy_head(struct bytes head)
{
    int fd = memfd_create("pmp-image", MFD_CLOEXEC);
    if (fd >= 0 && (write(fd, head.data, head.size) != (ssize_t)head.size || !drop_sections(fd)))
        close_fd(&fd);
    return fd;
}
