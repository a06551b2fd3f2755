// Go's own table of functions, lines and inlined calls (.gopclntab), which stripping leaves alone.
// Reads the layouts of Go 1.16 and later.
#pragma once

#include "collapse/profile/resolve.h"
#include "pmp/object/elf_file.h"

struct go_table;

// NULL if the file holds no Go code, or its table is damaged. `file` must outlive it.
struct go_table *go_table_create(const struct elf_file *file);
void go_table_destroy(struct go_table *table);
DEFINE_CLEANUP(struct go_table, go_table_destroy)

struct go_frame {
    const char *name;
    uint64_t entry;    // an ELF virtual address
    int32_t sp_delta;  // from the stack pointer up to the return address
    bool is_top_frame; // nothing called it; Go 1.16 sets neither this nor the next
    bool writes_sp;    // it may switch stacks, so `sp_delta` cannot be relied on
};

// Whether Go code lies at the address.
bool go_table_frame(const struct go_table *table, uint64_t elf_vaddr, struct go_frame *out);

struct go_extent {
    uint64_t entry, size; // all zeros for none
};

// All the Go code.
struct go_extent go_table_text(const struct go_table *table);
// The first function of that name.
struct go_extent go_table_find(const struct go_table *table, const char *name);

// For a function that the compiler has made only to call another, that one's entry; for any other
// address, the same.
uint64_t go_table_unwrap(const struct go_table *table, uint64_t elf_vaddr);

// The function at the address and the calls inlined there, until the next call.
struct resolution go_table_resolve(struct go_table *table, uint64_t elf_vaddr);
