// Finds the unwind entry for an address, in .eh_frame (with or without its header) or .debug_frame.
#pragma once

#include "pmp/object/elf_file.h"

// One function's entry (FDE) and what it inherits (from its CIE). The bytes last until the next
// look-up in the same table.
struct frame_entry {
    uint64_t start, end; // ELF virtual addresses
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool is_signal_frame;
    struct bytes initial_instructions, instructions;
};

struct frame_table;

// Does the slow work, so that look-ups are quick. A file without unwind data gives an empty table.
// `file` must outlive it.
struct frame_table *frame_table_create(const struct elf_file *file);
void frame_table_destroy(struct frame_table *table);
DEFINE_CLEANUP(struct frame_table, frame_table_destroy)

// Reads now what look-ups would read from the file later.
void frame_table_read_all(struct frame_table *table);

// How many entries it has.
size_t frame_table_count(const struct frame_table *table);

bool frame_table_find(struct frame_table *table, uint64_t elf_vaddr, struct frame_entry *entry);
