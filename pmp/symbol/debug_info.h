// Inlined calls and source lines, from a module's DWARF.
//
// libdwarf can crash or loop on a damaged file, so this is for naming processes only.
#pragma once

#include "collapse/profile/resolve.h"
#include "pmp/symbol/addresses.h"
#include "pmp/symbol/debug_file.h"

struct debug_info;

// NULL if `file` has no DWARF. `shared` is its dwz file, or NULL. The result, and so
// every argument, lasts as long as the process. Trouble goes to search.notes.
struct debug_info *debug_info_create(const struct elf_file *file, const struct elf_file *shared,
                                     const char *module_path, struct debug_search search);

typedef void debug_info_found(void *context, size_t index, struct resolution found);

// Reports each address that the DWARF covers. `functions` holds the names that are known already,
// or NULLs; they are kept for the outermost frame, where DWARF often has a private alias.
void debug_info_resolve(struct debug_info *info, struct addresses elf_vaddrs,
                        char *const *functions, debug_info_found *found, void *context);
