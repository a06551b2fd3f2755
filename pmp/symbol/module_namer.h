// Finds one module's files, and names its addresses from everything in them.
// For naming processes only, since it reads DWARF.
#pragma once

#include "collapse/profile/resolve.h"
#include "pmp/symbol/debug_file.h"
#include "pmp/symbol/symbol_table.h"

struct module_source {
    struct module_ref module;
    int fd; // the module's file, or -1 to look for it by build id
    struct debug_search search;
    int64_t download_deadline_ns; // 0 for no downloads
    // This many processes get the same addresses, and each names its share.
    size_t share, share_count;
};

struct name_sink {
    // A later resolution of an address replaces an earlier one. For a variable, `start` is given
    // too.
    void (*put)(void *context, uint64_t address, struct resolution found);
    // Called before work that may crash.
    void (*flush)(void *context);
    void *context;
};

struct module_namer;

// Trouble with this module goes to source.search.notes, as a clause about "it", and any other to
// `general_notes`. It lasts as long as the process.
struct module_namer *module_namer_create(struct module_source source, struct notes *general_notes);

// The addresses are a profile's.
void module_namer_name(struct module_namer *namer, enum symbol_kind kind,
                       struct addresses addresses, struct name_sink sink);
