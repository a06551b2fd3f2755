// A core as a target: the memory that it holds, and the rest from files that are of the same build.
#pragma once

#include "pmp/core/core_modules.h"

struct core_target {
    struct target target;
    struct core_file *file;
    struct core_modules modules;
    struct program_start start;
    // A file's inode is one more than its index in `modules`. Whether a row is shared is unknown.
    struct maps maps;
    int root_fd;
};

// `path` is where `input` was opened.
MUST_USE struct error *core_target_open(struct input *input, const char *path,
                                        struct core_search search, struct notes *notes,
                                        struct core_target **out);
void core_target_close(struct core_target *core);
DEFINE_CLEANUP(struct core_target, core_target_close)

// False if no other process can have mapped that byte too.
bool core_target_may_share(const struct core_target *core, uint64_t addr);
