// Finds the ELF symbols at a set of addresses.
#pragma once

#include "pmp/object/elf_file.h"
#include "pmp/symbol/addresses.h"

enum symbol_kind { SYMBOL_CODE, SYMBOL_IFUNC, SYMBOL_DATA };

struct symbol {
    const char *name; // as the linker has it, until the file is closed; NULL for no symbol
    uint64_t elf_vaddr;
    uint64_t size;
    uint64_t section_end; // for a symbol without a size, in a table that lists every function
    bool is_exported;
    bool is_old_version;
    bool is_local;    // or hidden, since linkers turn only some of those into local ones
    bool is_function; // neither a bare label nor an IFUNC, whose address is its resolver's
};

struct symbol_match {
    struct symbol covering; // the innermost symbol whose size reaches the address
    struct symbol before;   // the nearest symbol at or before it, of any size
};

// Improves `matches`, one for each of `elf_vaddrs` and zeroed at first, with the file's .symtab and
// .dynsym. Of symbols at one address the public name wins. Fails if a table is damaged.
MUST_USE struct error *symbol_table_match(const struct elf_file *file, enum symbol_kind kind,
                                          struct addresses elf_vaddrs,
                                          struct symbol_match *matches);

// A symbol table and its names.
struct symbol_table {
    struct bytes symbols, names;
};

// .dynsym or .symtab. The table is empty if it is missing or damaged.
struct symbol_table symbol_table_load(const struct elf_file *file, bool is_dynamic);
// The name of symbol number `index`, or NULL.
const char *symbol_table_name(struct symbol_table table, uint64_t index);
