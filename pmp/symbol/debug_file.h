// Finds the separate debug file of a module.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/object/elf_file.h"

struct debug_search {
    int root_fd;                   // the target's root, or -1
    const char *const *debug_dirs; // one may also be a single file
    size_t debug_dir_count;
    struct notes *notes; // hears of a stale or damaged debug file, if there was no other; or NULL
};

// Looks on local disks, by build id and by .gnu_debuglink, for a file that provably belongs to
// `file`, which the target knows as `path`. Returns its descriptor, or -1. Any thread may call it.
int debug_file_open(const struct elf_file *file, const char *path, struct debug_search search);

// The same for a build id alone. `path`, which may be "", suggests file names in the debug folders.
int debug_file_open_by_id(const char *build_id, const char *path, struct debug_search search);

// The module itself, for a saved profile: the file at `path`, or one in a debug folder, if it has
// this build id.
int module_file_open(const char *build_id, const char *path, struct debug_search search);

// The file that dwz moved the common parts of `debug_file` to. `path` is the module's.
int shared_debug_file_open(const char *link, const char *build_id, const char *path,
                           struct debug_search search);

// A saved profile's build id may be any text, which must not become a path or an argument.
bool is_build_id(const char *text);

// Whether `fd` is an ELF file with this build id.
bool file_has_build_id(int fd, const char *build_id);
