// The table of runtimes, and the questions that the rest of pmp puts to all of them at once.
#pragma once

#include "pmp/object/address_space.h"
#include "pmp/runtime/runtime.h"

// The rows, up to a NULL.
extern const struct runtime *const runtimes[];

// Bit N stands for runtimes[N].
typedef uint32_t runtime_set;
enum { MOST_RUNTIMES = 24 };

// The runtime that a program or library of this file name belongs to, if any.
runtime_set runtimes_of_module(const char *name);

// The runtime whose language a frame is in; NULL for a native one.
const struct runtime *runtime_of_frame(const struct profile *profile, const struct frame *frame);

// These ask the runtimes that the process has loaded.
struct runtime_step runtimes_step(struct address_space *space, const struct runtime_frame *frame,
                                  enum runtime_turn turn);
bool runtimes_link_frames(struct address_space *space);

// The frame for a name in a perf map, in any runtime's spelling. It points into `name`, which this
// changes, or into `buffer`.
struct source_frame runtimes_parse_map_name(char *name, struct text *buffer);

// A file's table of functions, in whichever language it is. All zeros is none, which knows nothing.
struct function_table {
    const struct function_table_reader *reader;
    void *content;
    const char *trouble; // if it should have one that cannot be read
};

struct function_table function_table_open(const struct elf_file *file);
void function_table_close(struct function_table *table);
struct runtime_step function_table_step_at(const struct function_table *table, uint64_t elf_vaddr);
struct resolution function_table_resolve(struct function_table *table, uint64_t elf_vaddr);
