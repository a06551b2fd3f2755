// Runs instructions on symbols instead of numbers: each register is described by the registers at
// the start, so the result holds for any thread that is there.
#pragma once

#include "pmp/arch/frame.h"
#include "pmp/arch/instruction.h"

enum { MOST_STORES = 10 + KEPT_COUNT };

struct symbolic {
    struct frame_value registers[GENERAL_COUNT];
    // Words that have been written since the start, when the stack did not hold them yet.
    struct store {
        struct frame_value addr, value;
    } stores[MOST_STORES];
    size_t store_count;
    bool has_lost_stores;
    int opaque_count; // of stack pointers that follow from no register; each is a base of its own
};

// These come from the CPU's folder.

struct symbolic symbolic_start(void);
// A call is taken to come back. Jumps and returns do nothing.
void symbolic_run(struct symbolic *state, struct instruction instruction);
// The caller's registers, if a return comes next and pops `extra` bytes besides. False if it is
// unknown where that leads.
bool symbolic_return(const struct symbolic *state, int64_t extra, struct frame_layout *layout);
// The same, if the instruction at `pc` comes next, and shows them by being part of a prologue.
bool symbolic_at_prologue(const struct symbolic *state, struct code_reader reader, uint64_t pc,
                          struct instruction instruction, struct frame_layout *layout);

// These do not depend on the CPU.

struct frame_value symbolic_plus(struct frame_value value, int64_t amount);
// Whether two known values differ only by a constant, and by how much `a` is the greater.
bool symbolic_distance(struct frame_value a, struct frame_value b, int64_t *distance);
// Whether it is made of the registers at the start.
bool symbolic_is_usable(struct frame_value value);

// Both accept NO_REGISTER.
struct frame_value symbolic_get(const struct symbolic *state, int number);
void symbolic_set(struct symbolic *state, int number, struct frame_value value);
struct frame_value symbolic_load(const struct symbolic *state, struct frame_value addr);
void symbolic_store(struct symbolic *state, struct frame_value addr, struct frame_value value);

// What a return would give the caller in a kept register, which has that DWARF number.
struct frame_value symbolic_kept(const struct symbolic *state, int number, int dwarf_number);
// Whether the frame pointer holds what it did at the start.
bool symbolic_keeps_fp(const struct symbolic *state);

// A stack pointer that comes from anywhere but the frame is another coroutine's.
static inline bool symbolic_points_into_frame(int number)
{
    return number == GENERAL_SP || number == GENERAL_FP;
}
