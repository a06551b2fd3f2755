// Names the addresses in a profile, from symbol tables, debug information and JIT maps.
#pragma once

#include "collapse/base/notes.h"
#include "collapse/profile/resolve.h"
#include "pmp/object/object.h"

#include <sys/types.h>

// For `source_of`, with an object store as the context.
struct object_files symbol_source_in_store(void *store, uint32_t handle);

struct symbolizer_config {
    const char *const *debug_dirs;
    size_t debug_dir_count;
    // For modules with a handle. The others come from saved profiles, and are looked for on this
    // machine by build id and path.
    struct object_files (*source_of)(void *context, uint32_t handle);
    void *context;
    // Never wait for debuginfod: the caller is drawing a screen.
    bool offline;
};

struct symbolizer;

// Keeps what it learns, so that naming the same addresses again is cheap.
struct symbolizer *symbolizer_create(struct symbolizer_config config, struct notes *notes);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer, symbolizer_destroy)

// A copy of `profile` with every name that can be found. Trouble with a file costs that module its
// names and gives one note. Any child process that it starts is waited for, by its pid, before it
// returns; with `offline`, a few live on until their modules retire, so that later calls are quick.
struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile);

// Before a recording closes the files of some modules, it shows every frame that may lie in them to
// symbolizer_want, and then retires them. The keys of `handles` say which modules.
// The first makes no system call, and looks at the frames from `first` up to `end`.
void symbolizer_want(struct symbolizer *symbolizer, const struct int_map *handles,
                     const struct profile *profile, frame_id first, frame_id end);
// Names those frames without waiting for debuginfod, which a later symbolizer_name asks if need be.
// Afterwards nothing holds the modules' files, and `source_of` is not asked for them.
void symbolizer_retire(struct symbolizer *symbolizer, const struct int_map *handles);
// Frees the names of every retired module whose handle is not a key of `in_use`.
void symbolizer_forget(struct symbolizer *symbolizer, const struct int_map *in_use);

struct data_symbol {
    const char *name; // demangled and clean, until symbolizer_destroy; NULL if there is none
    uint64_t offset;  // into the variable
};

// The global or static variable at `address`, which counts from the module's lowest load address
// as in a profile. It may lie in .bss, past the end of the file's own mappings.
struct data_symbol symbolizer_find_data(struct symbolizer *symbolizer, struct module_ref module,
                                        uint64_t address);
