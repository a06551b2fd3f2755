// Finds .dynsym as the loader does, for a file without section headers.
#pragma once

#include "pmp/symbol/symbol_table.h"

// The table lasts until the file is closed. It is empty if there is none.
struct symbol_table dynamic_symbols_load(const struct elf_file *file);
