// Finds what PLT stubs call. They have no symbols of their own.
#pragma once

#include "pmp/object/elf_file.h"
#include "pmp/symbol/addresses.h"

struct plt_target {
    const char *name; // until the file is closed; NULL if the stub calls no imported function
    // For an IFUNC of the same module, the address of its symbol; otherwise 0.
    uint64_t resolver_vaddr;
    bool is_stub; // the address lies in a PLT, whether or not its target is known
};

// Fills in `targets`, one for each address and zeroed at first.
void plt_match(const struct elf_file *file, struct addresses elf_vaddrs,
               struct plt_target *targets);
