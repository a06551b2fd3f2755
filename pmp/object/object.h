// The files that targets run code from, held open from the moment they are seen: by the time names
// are needed the process may be gone, or the file replaced. Processes share them.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/object/elf_file.h"
#include "pmp/target/target.h"

// The module of code outside any file, and the one frame for all such code that has no name.
#define JIT_NAME "[jit]"

// The first bytes of an ELF file hold its layout and, usually, its build id.
enum { OBJECT_HEAD_SIZE = 1024 };

struct object {
    uint32_t handle; // from 1
    char *path;
    int fd; // -1 if it could not be opened
    int root_fd;
    uint8_t head[OBJECT_HEAD_SIZE];

    bool is_jit; // stands for all the generated code of one process

    // The rest is for the sampler thread alone.
    dev_t device;
    uint64_t inode;
    bool is_pinned;
    struct object *next_with_inode;
    bool is_in_a_stack, is_mapped; // see object_store_sweep
    bool is_parsed;
    struct elf_file *elf; // after object_parse, unless it is no ELF file
};

// The descriptors of an object, for the thread that names frames.
struct object_files {
    int fd, root_fd;
    bool is_jit;
};

struct object_store;

// It keeps no more than `most_open` files open, and says so in a note if it needs more.
struct object_store *object_store_create(size_t most_open, struct notes *notes);
void object_store_destroy(struct object_store *store);

// A descriptor, which the store owns, for the root directory of a target; or -1.
int object_store_root(struct object_store *store, const struct target *target);

// The object behind an executable row, or NULL if the row holds generated code.
// `head_row` maps the start of the same file, or is NULL. With `recheck`, a known file is first
// compared with the process's memory, in case it was overwritten in place.
struct object *object_store_find(struct object_store *store, const struct target *target,
                                 int root_fd, const struct maps *maps, const struct map_row *row,
                                 const struct map_row *head_row, bool recheck);

// A new object for the generated code of a process, with its perf map.
struct object *object_store_add_jit(struct object_store *store, const struct target *target,
                                    int root_fd);

// A build can run any number of programs once. When this says so, set `is_mapped` in every object
// that is still mapped and sweep: files that are neither mapped nor in a stack are closed.
bool object_store_wants_sweep(const struct object_store *store);
void object_store_sweep(struct object_store *store);

// Any thread may call this. A JIT's map is looked for afresh, since it may be written late.
struct object_files object_store_files(struct object_store *store, uint32_t handle);

// Its ELF file, or NULL.
const struct elf_file *object_parse(struct object *object);
