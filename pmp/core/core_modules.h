// The programs and libraries that a core's process had mapped, and where they are now.
//
// A core holds the first page of each, with its build id, but none of its code or unwind tables.
#pragma once

#include "pmp/core/core_file.h"

// Where to look besides the recorded paths.
struct core_search {
    const char *exe, *sysroot; // or NULL
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

struct core_module {
    char *path; // as recorded, without " (deleted)"
    bool is_deleted, is_program;
    uint64_t head_addr;     // where its start is mapped; 0 if nowhere
    bool is_head_lost;      // the core would have held that, or shown it to be no ELF file
    struct elf_file *head;  // as the core holds it, with no descriptor; NULL if it does not
    struct elf_file *found; // it owns its descriptor; NULL if none was
    // Instead of those two: a file that holds code in another form, as a Lisp image does; or -1.
    int image_fd;
    bool has_code;
    bool is_loaded;    // as against mapped once, as data
    bool is_unproven;  // that could be of another build
    char *other_build; // what was found in its place and not used, in words; or NULL
};

struct core_modules {
    VEC(struct core_module) all;
    size_t *by_range; // for each of the core's file ranges, an index into `all`
};

// Fails only if `search` names something that is of no use at all.
MUST_USE struct error *core_modules_find(struct core_modules *modules, const struct core_file *core,
                                         struct core_search search, int root_fd,
                                         struct notes *notes);
void core_modules_deinit(struct core_modules *modules);
