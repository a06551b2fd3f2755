// Finds a few symbols of a file by their names, without reading its tables whole.
#pragma once

#include "pmp/object/elf_file.h"

// Where the dynamic linker's tables lie, as ELF virtual addresses; 0 for one that is missing.
struct exports {
    const struct elf_file *file;
    uint64_t symbols, names, names_size, hash, gnu_hash;
};

struct exports exports_open(const struct elf_file *file);

struct export
{
    uint64_t elf_vaddr; // 0 if the file does not define it
    uint64_t size;
};

// A few small reads.
struct export exports_find(const struct exports *exports, const char *name);
// The same in .symtab, for what is not exported. It reads all of that.
struct export exports_find_hidden(const struct exports *exports, const char *name);
