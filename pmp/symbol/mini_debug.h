// MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the symbols that .dynsym lacks.
#pragma once

#include "pmp/object/elf_file.h"

// A descriptor of that file, inflated; -1 if there is none or it is damaged.
int mini_debug_open(const struct elf_file *file);
