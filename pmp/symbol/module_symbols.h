// Names addresses from a module's symbol tables. Safe on any input.
#pragma once

#include "collapse/base/notes.h"
#include "pmp/object/frame_table.h"
#include "pmp/symbol/symbol_table.h"

// Start with all zeros but the files, of which either may be NULL. They must outlive it.
struct module_symbols {
    const struct elf_file *code, *debug;

    struct elf_file *mini_debug;
    struct frame_table *frames;
};

void module_symbols_deinit(struct module_symbols *symbols);

struct symbol_name {
    char *name; // demangled, or NULL; the caller frees it
    // Where the variable, or a function without a name, starts; or 0.
    uint64_t start_vaddr;
    bool is_stub; // the linker wrote this code, so there is no source for it
};

// Fills in `names`, one for each address. A damaged table gives a note.
void module_symbols_find(struct module_symbols *symbols, enum symbol_kind kind,
                         struct addresses elf_vaddrs, struct symbol_name *names,
                         struct notes *notes);
