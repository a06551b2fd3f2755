// Reads the string, function, frame and stack tables of a Firefox profile, in any version's layout.
#pragma once

#include "collapse/format/firefox.h"
#include "collapse/format/json_table.h"

// Each list tells what the rows of one table became. Set `reader`, and leave the rest zero.
struct firefox_tables {
    struct reader *reader;
    id_list libs, strings, sources, resources, funcs, frames, stacks;
    VEC(struct frame) func_frames;
    // The firefox_state that a row stands for, by its category.
    id_list category_states, frame_states, stack_states;
    bool has_parts; // the subcategories of Running are pmp's
    bool stacks_are_shared;
};

// Reads what all threads share, which in recent versions is everything.
MUST_USE struct error *firefox_tables_read_shared(struct firefox_tables *tables, struct json root);
// Reads what this thread has for itself, in place of the previous thread's.
MUST_USE struct error *firefox_tables_read_thread(struct firefox_tables *tables,
                                                  struct json thread);
void firefox_tables_deinit(struct firefox_tables *tables);
