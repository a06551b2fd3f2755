// The emulator's tables of processes and of atoms, and where a process keeps things.
#pragma once

#include "collapse/base/vec.h"
#include "pmp/runtime/frame_reader.h"

// Offsets. No header says them, so each row was found from the known values of a live process.
struct beam_layout {
    uint32_t size; // by which a version is known
    uint32_t registration, stack, stack_end, instruction, own_queue, state, incoming_queue;
};

enum { BEAM_REGISTERED_NAME = 32 }; // in the record to which `registration` points

struct beam_tables {
    uint64_t slots, slot_count, placeholder; // which a slot holds while a process starts
    struct address_range placeholder_symbol;
    uint64_t atoms;
    bool has_plain_ids, has_boxed_atoms;
    struct beam_layout layout;
    uint32_t first_call; // the offset of a module, a function and an arity
};

// False if they are not found. `trouble` then says why, unless it may be too early.
bool beam_tables_find(const struct runtime_module *module, struct peek *memory,
                      struct beam_tables *tables, struct text *trouble);

typedef VEC(uint64_t) beam_process_list;
// Replaces the content of `processes` with the addresses of all.
bool beam_tables_list(const struct beam_tables *tables, const struct target *target,
                      beam_process_list *processes);

bool beam_is_pid(uint64_t term);
// The N of <0.N.0>.
uint64_t beam_pid_number(const struct beam_tables *tables, uint64_t term);
// Appends the text of an atom. False if the term is none.
bool beam_atom_append(const struct beam_tables *tables, struct peek *memory, uint64_t term,
                      struct text *text);
