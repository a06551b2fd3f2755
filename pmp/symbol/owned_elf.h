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
