// What an ELF file holds, as its sections show.
#pragma once

#include "pmp/object/elf_file.h"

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
