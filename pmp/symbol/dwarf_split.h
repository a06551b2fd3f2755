// Finds the rest of a unit that -gsplit-dwarf left in a .dwo file, or that was packed into a .dwp.
#pragma once

#include "pmp/symbol/debug_file.h"
#include "pmp/symbol/dwarf_unit.h"

// Start with all zeros but the first two.
struct split_files {
    const char *module_path;
    struct debug_search search;
    struct split_file {
        struct elf_file *elf;
        struct dwarf_file *dwarf;
    } package, single;
};

// The name of the unit's .dwo file, or NULL if it is not split.
const char *split_unit_name(struct dwarf_unit *skeleton);

// The unit whose id is the skeleton's, or NULL. Destroy it before the next call.
struct dwarf_unit *split_unit_open(struct split_files *files, struct dwarf_unit *skeleton);
