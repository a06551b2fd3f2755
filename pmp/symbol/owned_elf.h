// An ELF file that owns its descriptor.
#pragma once

#include "pmp/object/elf_file.h"

#include <unistd.h>

// Takes over `fd`, which may be -1. NULL unless it is an ELF file.
static inline struct elf_file *owned_elf_open(int fd)
{
    struct elf_file *file = NULL;
    if (fd >= 0)
        error_destroy(elf_file_open(fd, &file));
    if (!file)
        close_fd(&fd);
    return file;
}

static inline void owned_elf_close(struct elf_file *file)
{
    int fd = file ? file->fd : -1;
    elf_file_close(file);
    close_fd(&fd);
}
DEFINE_CLEANUP(struct elf_file, owned_elf_close)

static inline bool file_has_section(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    return elf_file_section(file, name, &header);
}

// A debug file has the build id of its module, and none of what is loaded.
static inline bool file_has_code(const struct elf_file *file)
{
    return file_has_section(file, ".text") || file_has_section(file, ".dynamic") ||
           !file_has_section(file, ".shstrtab");
}

static inline bool file_has_dwarf(const struct elf_file *file)
{
    return file_has_section(file, ".debug_info") || file_has_section(file, ".zdebug_info");
}

// Whether the header promises sections that cannot be found, as after a download that broke off.
static inline bool file_lost_sections(const struct elf_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) && header.e_shoff && header.e_shnum &&
           !file_has_section(file, ".shstrtab") && !file_has_section(file, ".strtab");
}
