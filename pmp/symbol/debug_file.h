// Finds the separate debug file of a module.
#pragma once

#include "pmp/object/elf_file.h"

struct debug_search {
    int root_fd; // the target's root, or -1
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

// Looks on local disks, by build id and by .gnu_debuglink, for a file that provably belongs to
// `file`, which the target knows as `path`. Returns its descriptor, or -1. Any thread may call it.
int debug_file_open(const struct elf_file *file, const char *path, struct debug_search search);
