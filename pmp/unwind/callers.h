// Lists every call of a function, for a blocked thread whose return address is in the link
// register, which /proc does not show.
#pragma once

#include "pmp/arch/code.h"
#include "pmp/object/elf_file.h"

enum { MOST_CALLERS = 32 };

struct callers {
    size_t count; // 0 unless the file shows that nothing else leads there
    uint64_t return_vaddrs[MOST_CALLERS];
};

// For the function that holds `elf_vaddr`. Its bounds are 0 if they are unknown. `reader` reads
// the same file.
struct callers callers_find(const struct elf_file *file, struct code_reader reader,
                            uint64_t elf_vaddr, uint64_t start, uint64_t end);
