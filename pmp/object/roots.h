// The folders that are "/" to the targets, inside which their debug files are looked for.
#pragma once

#include "pmp/object/file_place.h"
#include "pmp/target/target.h"

struct root {
    int fd; // O_PATH, or -1
    struct file_place place;
};

struct root root_of_target(const struct target *target);
void root_deinit(struct root *root);

// One descriptor for each root that objects need. For one thread at a time.
struct roots {
    struct root own; // pmp's
    VEC(struct shared_root {
        struct root root;
        size_t users;
    })
    others;
};

void roots_init(struct roots *roots);
void roots_deinit(struct roots *roots);

// A descriptor of `root` that lasts until roots_release. It is -1 for pmp's own.
int roots_share(struct roots *roots, struct root root);
// Returns whether that was its last user, who must then close it.
bool roots_release(struct roots *roots, int fd);

// A mount namespace often has the same root as pmp, through a mount of its own. If `fd` was opened
// in such a `root`, and pmp's own root mount has that file at `path`, this opens it there. Else -1.
int roots_reopen_in_own(const struct roots *roots, struct root root, int fd, const char *path);
