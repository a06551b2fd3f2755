// Whether a file is the one that a core's process had mapped.
#pragma once

#include "pmp/core/core_file.h"

// No page is smaller, and a core holds the first one of each ELF file.
enum { CORE_HEAD_SIZE = 4096 };

enum build_match {
    BUILD_IS_NO_USE,
    BUILD_DIFFERS,
    BUILD_FITS_MAPPINGS, // the core lacks its first page, so only its layout could be compared
    BUILD_STARTS_ALIKE,  // it has no build id, and its first page is the same
    BUILD_IS_SAME,
};

// The file's start was mapped at `head_addr`. `head` is that page as an ELF file, or NULL.
enum build_match same_build(const struct core_file *core, uint64_t head_addr,
                            const struct elf_file *head, const struct elf_file *file);

// For a file that is no ELF file, and was mapped from `path`: whether the core holds many pages of
// it, and most of those are unchanged.
bool same_image(const struct core_file *core, const char *path, int fd);
