// The files that targets run code from, held open from the moment they are seen: by the time names
// are needed the process may be gone, or the file replaced. Processes share them.
//
// An object that no process maps is *retired* as retirement.h decides. It then passes from the
// sampler thread to the thread that names frames, which takes what it needs and closes it.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/profile/resolve.h"
#include "pmp/object/elf_file.h"
#include "pmp/object/retirement.h"
#include "pmp/object/roots.h"

#include <sys/stat.h>

// The module of code outside any file, and the one frame for all such code that has no name.
#define JIT_NAME "[jit]"

// The first bytes of an ELF file hold its layout and, usually, its build id.
enum { OBJECT_HEAD_SIZE = 1024 };

struct object {
    uint32_t handle; // from 1; a file that is opened again gets a new one
    char *path;
    int fd;      // -1 if it could not be opened
    int root_fd; // -1 for pmp's own root
    uint8_t head[OBJECT_HEAD_SIZE];
    struct stat when_opened;

    bool is_jit; // stands for all the generated code of one process
    struct perf_map_file *perf_map;

    // The rest is for the sampler thread alone.
    dev_t device;
    uint64_t inode;
    struct object *next_with_inode;
    struct file_place root;
    struct pins pins;
    unsigned stakes; // as pins_stakes gives them
    size_t users;
    uint64_t last_use;
    int64_t links_read_ns;
    bool is_parsed;
    struct elf_file *elf; // after object_parse, unless it is no ELF file
    // For pmp/runtime, to remember whose module it is.
    struct {
        bool is_known;
        const struct runtime *row;
    } runtime;
};

struct object_store;

// It keeps no more than `most_open` files open, and says so in a note if it needs more.
struct object_store *object_store_create(size_t most_open, struct notes *notes);
void object_store_destroy(struct object_store *store);

// One executable row of a process's maps.
struct object_query {
    const struct target *target;
    struct root root;
    const struct maps *maps;
    const struct map_row *row;
    const struct map_row *head_row; // maps the start of the same file; or NULL
    struct object *previous;        // what the same program had at this address; or NULL
    bool recheck; // compare even that with the process's memory: it may have been overwritten
};

// The object behind the row, or NULL if the row holds generated code. The caller becomes one of its
// users.
struct object *object_store_find(struct object_store *store, const struct object_query *query);
// A new object for the generated code of a process, with its perf map, and the caller as its user.
struct object *object_store_add_jit(struct object_store *store, const struct target *target);
// Ends one use. Accepts NULL.
void object_store_release(struct object_store *store, struct object *object);

// Looks for files that have been deleted. Returns whether any object in use has stakes.
bool object_store_review(struct object_store *store, int64_t now_ns);

// Who must forget an object that retires. `forget` may be NULL.
struct object_witness {
    void (*forget)(void *context, const struct object *object);
    void *context;
};

// Retires what has to go, and without `keeps_spare` all that has no user. Returns whether there
// was any.
bool object_store_sweep(struct object_store *store, bool keeps_spare,
                        struct object_witness witness);

// The descriptors of an object. The store owns them and shares them with the sampler thread: read
// them with pread, and never close them.
struct object_files {
    // An ELF file that is known to be the mapped one (for the vdso, a copy), or -1.
    int fd;
    // The process's root, inside which the file's path and its debug files lie; -1 for pmp's own.
    int root_fd;
    // Code outside any file. Its addresses are run-time addresses, and `fd` is the process's perf
    // map, or -1 if it has none.
    bool is_jit;
};

typedef VEC(uint32_t) handle_list;

// These three are for the thread that names frames.
// A JIT's map is looked for afresh, since it may be written late. A closed object has no files.
struct object_files object_store_files(struct object_store *store, uint32_t handle);
// The objects that have retired since the last call. The caller frees the list, and closes each.
handle_list object_store_take_retired(struct object_store *store);
void object_store_close(struct object_store *store, uint32_t handle);

// Its ELF file, or NULL.
const struct elf_file *object_parse(struct object *object);

// For one that has an ELF file.
static inline struct module_ref object_module_ref(const struct object *object)
{
    return (struct module_ref){path_basename(object->path), object->path, object->elf->build_id,
                               object->handle};
}
